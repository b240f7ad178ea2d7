"""A program in any language, which reads standard input and prints its result.

Read in this order:

1. `task`, which is a `program` and a `checker`. `jury` gives it a time limit, and `case_order` says
   which case to try first.
2. `judge`, which is told the `settings`. Its `runners` start a program, and `judging` has the rest.
3. `probes`, for the audit.

`run_once` runs a program for a caller who judges it. The sandbox's parents run the `__init__` files
here and below, so those import nothing.
"""
