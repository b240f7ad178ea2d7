"""Maths problems, judged by their final answer.

Read `task`, then `final_answers` and `plain`. What needs algebra goes by `settings` to `judge`.
"""

from rewardbox_envs.maths.task import MathsTask

__all__ = ["MathsTask"]
