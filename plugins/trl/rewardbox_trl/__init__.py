"""Reward functions for TRL's `GRPOTrainer` and `RLOOTrainer`."""

from rewardbox_trl.episodes import episode_metrics, make_trl_environment_factory
from rewardbox_trl.rewards import (
    make_trl_async_reward_fn,
    make_trl_component_reward_fns,
    make_trl_reward_fn,
)

__all__ = [
    "episode_metrics",
    "make_trl_async_reward_fn",
    "make_trl_component_reward_fns",
    "make_trl_environment_factory",
    "make_trl_reward_fn",
]
