"""Rows that a function of the user's own scores. Read `task`, `settings` and `judge`."""

from rewardbox_envs.custom.task import CustomTask

__all__ = ["CustomTask"]
