"""Reward functions for verl. `path=pkg://rewardbox_verl` finds `compute_score` here.

verl also loads this file by its path, under another name, so its imports must be absolute.
"""

from rewardbox_verl.rewards import (
    compute_score,
    compute_score_batch,
    make_verl_compute_score,
    make_verl_reward_fn,
)

__all__ = ["compute_score", "compute_score_batch", "make_verl_compute_score", "make_verl_reward_fn"]
