"""Rewards and episodes for ms-swift's GRPO."""

from rewardbox_swift.registration import register_with_swift

__all__ = ["register_with_swift"]
