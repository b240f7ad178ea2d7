"""Rewards for OpenRLHF: an HTTP router, a server, and a function for its `.py` hook."""

from rewardbox_openrlhf.rewards import make_openrlhf_reward_func
from rewardbox_openrlhf.router import create_openrlhf_router

__all__ = ["create_openrlhf_router", "make_openrlhf_reward_func"]
