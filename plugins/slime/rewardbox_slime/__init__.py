"""A reward for slime: `--custom-rm-path rewardbox_slime.reward`."""

from rewardbox_slime.rewards import log_metrics, reward

__all__ = ["log_metrics", "reward"]
