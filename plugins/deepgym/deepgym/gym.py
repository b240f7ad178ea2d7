"""DeepGym's `reset` and four-value `step`. For Gymnasium itself, see `rewardbox_gymnasium`."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel

from deepgym.core import Client, DeepGym, with_a_verdict
from deepgym.models import CaseResult, Environment, RunResult, native
from rewardbox import Episode


class GymObservation(BaseModel):
    task: str
    feedback: str = ""
    step: int = 0
    done: bool = False


class GymInfo(BaseModel):
    score: float
    passed: bool
    execution_time_ms: float = 0.0
    details: str = ""
    reward_components: dict[str, float] | None = None
    cases: list[CaseResult] | None = None


Step = tuple[GymObservation, float, bool, GymInfo]


class DeepGymEnv:
    def __init__(self, environment: Environment, dg: Client = None, max_steps: int = 1) -> None:
        self.environment, self.max_steps = environment, max_steps
        self._dg: Any = getattr(dg, "client", dg) or DeepGym()
        self.reset()

    def reset(self) -> GymObservation:
        env = native(self.environment).shaped
        self._episode = Episode(env, self._dg.scorer, max_steps=self.max_steps)
        self.state = GymObservation(task=self.environment.task)
        return self.state

    def step(self, action: str) -> Step:
        started = time.perf_counter()
        seen = self._episode.step(action)
        result = RunResult.from_rewardbox(
            self._episode.result(), 1000 * (time.perf_counter() - started)
        )
        outcome = self._outcome(with_a_verdict(result), seen.content, seen.step, seen.done)
        self.state = outcome[0]
        return outcome

    def step_batch(self, actions: Sequence[str], max_parallel: int = 10) -> list[Step]:
        """Each is an episode of one step. This one does not advance."""
        results = self._dg.run_batch(self.environment, actions, max_parallel).results
        return [self._outcome(result, result.output, 1, True) for result in results]

    def close(self) -> None:
        """An episode holds nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _outcome(self, result: RunResult, feedback: str, step: int, done: bool) -> Step:
        seen = GymObservation(task=self.environment.task, feedback=feedback, step=step, done=done)
        return seen, result.score, done, GymInfo(details=result.output, **dict(result))


class AsyncDeepGymEnv:
    """A `DeepGymEnv` whose methods are awaited."""

    def __init__(self, environment: Environment, dg: Client = None, max_steps: int = 1) -> None:
        self._env = DeepGymEnv(environment, dg, max_steps)

    @property
    def state(self) -> GymObservation:
        return self._env.state

    async def reset(self) -> GymObservation:
        return await asyncio.to_thread(self._env.reset)

    async def step(self, action: str) -> Step:
        return await asyncio.to_thread(self._env.step, action)

    async def step_batch(self, actions: Sequence[str], max_parallel: int = 10) -> list[Step]:
        return await asyncio.to_thread(self._env.step_batch, actions, max_parallel)

    async def close(self) -> None:
        self._env.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
