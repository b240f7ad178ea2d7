"""A function in another language, with tests that run in one process with it.

Read in this order. `languages` builds and runs that program, so this kind has no judge of its own.

1. `task`: the task, and its verdict.
2. `outline`: cutting a source into its top-level items.
3. `joining`: which items of the starter and of the answer go into the program.
4. `dialect`: what differs between languages. Each of `dialects/` makes one language's program,
   from the files in `dialects/harnesses/`, which keep the answer from the tests.
"""

from rewardbox_envs.function_tests.task import LanguageTestsTask

__all__ = ["LanguageTestsTask"]
