"""Maths problems, judged by their final answer."""

from rewardbox_envs.maths.task import MathsTask

__all__ = ["MathsTask"]
