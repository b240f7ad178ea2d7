"""Tasks whose answer is an edit to a Python project, judged by that project's own tests.

Read in this order:

1. `task` and `rows`: the task, and the datasets that give one.
2. `cache`: what `rewardbox prepare` leaves for scoring. `preparing/` makes it.
3. `changes` and `protection`: from a reply's edits to the files that change.
4. `trial`, `judges/` and `grading`: running the tests, and reading what they report.
"""

from rewardbox_envs.repository.task import RepositoryTask

__all__ = ["RepositoryTask"]
