"""A reward for slime: `--custom-rm-path rewardbox_slime.reward`."""

from rewardbox_slime.rewards import reward

__all__ = ["reward"]
