"""An environment for SkyRL."""

from rewardbox_skyrl.registration import register_with_skyrl

__all__ = ["register_with_skyrl"]
