"""A reward route for OpenRLHF."""

from typing import Any

import rewardbox_openrlhf
from deepgym.core import Client, scorer_of
from deepgym.models import Environment, native


def create_openrlhf_router(
    env: Environment, dg: Client = None, *, infra_failure_score: float = 0.0
) -> Any:
    return rewardbox_openrlhf.create_openrlhf_router(
        native(env), scorer_of(dg), unscored_reward=infra_failure_score
    )
