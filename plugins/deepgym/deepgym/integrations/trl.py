"""Rewards for TRL."""

from typing import Any

import rewardbox_trl
from deepgym.core import Client, scorer_of
from deepgym.models import Environment, native


def make_trl_reward_fn(env: Environment, dg: Client = None) -> Any:
    return rewardbox_trl.make_trl_reward_fn(native(env), scorer_of(dg))


def make_trl_async_reward_fn(env: Environment, dg: Client = None) -> Any:
    return rewardbox_trl.make_trl_async_reward_fn(native(env), scorer_of(dg))
