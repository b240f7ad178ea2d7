"""Rows that a function of the user's own scores."""

from rewardbox_envs.custom.task import CustomTask

__all__ = ["CustomTask"]
