"""Reward functions for any training loop."""

from collections.abc import Sequence
from typing import Any

import rewardbox
from deepgym.core import Client, scorer_of
from deepgym.models import BatchResult, Environment, native


class RewardFunction(rewardbox.RewardFunction):
    def __init__(self, env: Environment, dg: Client = None, max_parallel: int = 10) -> None:
        super().__init__(native(env), scorer_of(dg), max_parallel=max_parallel)

    def call_with_details(self, completions: Sequence[Any], **columns: Any) -> Any:
        return BatchResult.from_rewardbox(super().call_with_details(completions, **columns))


class AsyncRewardFunction(rewardbox.AsyncRewardFunction):
    def __init__(self, env: Environment, dg: Client = None, max_parallel: int = 10) -> None:
        super().__init__(native(env), scorer_of(dg), max_parallel=max_parallel)

    async def call_with_details(self, completions: Sequence[Any], **columns: Any) -> Any:
        return BatchResult.from_rewardbox(await super().call_with_details(completions, **columns))
