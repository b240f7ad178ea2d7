"""Reward functions for verl. `path=pkg://rewardbox_verl` finds `compute_score` here."""

from rewardbox_verl.rewards import compute_score, make_verl_compute_score, make_verl_reward_fn

__all__ = ["compute_score", "make_verl_compute_score", "make_verl_reward_fn"]
