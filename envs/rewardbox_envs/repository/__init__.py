"""Tasks whose answer is an edit to a Python project, judged by that project's own tests.

Read in this order:

1. `task`: the task. It builds on `patch`, for edits and similarity.
2. `cache`: what `rewardbox prepare` leaves for scoring. `preparing/` makes it, and `prepared`
   judges with it.
3. `changes`, `protected_files` and `helpers`: from a reply's edits to the files that change.
4. `project_tests`, `settings`, `judge` and `runner/`: running the tests, confined and watched.
5. `grading`, `findings` and `control`: the result, any cheat, and whose fault a failure is.
"""

from rewardbox_envs.repository.task import RepositoryTask

__all__ = ["RepositoryTask"]
