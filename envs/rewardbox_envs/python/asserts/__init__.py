"""An answer that is checked by test code.

Read in this order:

1. `task`, which has `plan` find the cases in the tests. For that, `script` says what runs them,
   `helper_owners` who defines each name, by the `flows` of results, and
   `answer_module` how they import the answer.
2. `judge`, which is told the `settings`, and runs the tests with `unit_tests` or `real_pytest`.
   `skips` says who has had a test skipped.
3. `probes`, for the audit.
"""
