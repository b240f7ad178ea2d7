"""Rewards for verl."""

from typing import Any

import rewardbox_verl
from deepgym.core import Client, scorer_of
from deepgym.models import Environment, native


def make_verl_compute_score(env: Environment, dg: Client = None) -> Any:
    return rewardbox_verl.make_verl_compute_score(native(env), scorer_of(dg))


def make_verl_reward_fn(env: Environment, dg: Client = None) -> Any:
    return rewardbox_verl.make_verl_reward_fn(native(env), scorer_of(dg))
