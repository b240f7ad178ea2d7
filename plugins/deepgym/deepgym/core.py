"""DeepGym's clients."""

import asyncio
import logging
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

import rewardbox
from deepgym.exceptions import SandboxError, VerifierError
from deepgym.models import BatchResult, Environment, EvalResult, RunResult, native
from deepgym.registry import load_suite
from rewardbox import Scorer

logger = logging.getLogger("rewardbox.deepgym")


class DeepGym:
    """`auto` is local, since a cloud is never chosen unasked."""

    def __init__(
        self,
        api_key: str | None = None,
        api_url: str | None = None,
        default_timeout: float = 30,
        mode: str = "auto",
    ) -> None:
        self.mode, self._default_timeout = "local" if mode == "auto" else mode, default_timeout
        if api_url:
            key = api_key or os.environ.get("DEEPGYM_API_KEY")
            self.scorer = Scorer(api_url=api_url, api_key=key)
        elif mode == "daytona":
            self.scorer = Scorer(mode=mode, api_key=api_key)
        else:
            self.scorer = Scorer(mode=None if mode == "auto" else mode)

    def run(self, env: Environment, model_output: str, **_: Any) -> RunResult:
        return with_a_verdict(self._score([env], [model_output], None).results[0])

    def run_batch(
        self, env: Environment, outputs: Sequence[str], max_parallel: int = 10, **_: Any
    ) -> BatchResult:
        """A run that gives no verdict is a zero with its `error_type`, and is logged."""
        batch = self._score([self._task(env)] * len(outputs), outputs, max_parallel)
        if lost := [result for result in batch.results if not result.has_verdict]:
            logger.warning("%d runs gave no verdict, and score 0: %r", len(lost), lost[0].output)
        return batch

    def eval(
        self, suite: str, model_outputs: Mapping[str, str], max_parallel: int = 100
    ) -> EvalResult:
        envs = [env for env in load_suite(suite) if env.name in model_outputs]
        if model_outputs and not envs:
            raise ValueError(f"the suite {suite!r} has no task called {min(model_outputs)!r}")
        batch = self._score(envs, [model_outputs[str(env.name)] for env in envs], max_parallel)
        figures = batch.model_dump(include={"results", "total", "passed", "avg_score"})
        return EvalResult(suite=suite, pass_rate=batch.passed / max(batch.total, 1), **figures)

    def _task(self, env: Any) -> rewardbox.Environment:
        if isinstance(env, Environment) and "timeout" not in env.model_fields_set:
            env = env.model_copy(update={"timeout": self._default_timeout})
        return native(env)

    def _score(
        self, envs: Sequence[Any], outputs: Sequence[str], max_parallel: int | None
    ) -> BatchResult:
        started = time.perf_counter()
        tasks = [self._task(env).shaped for env in envs]
        batch = self.scorer.run_batch(tasks, outputs, max_parallel)
        return BatchResult.from_rewardbox(batch, 1000 * (time.perf_counter() - started))


class AsyncDeepGym:
    """A `DeepGym` whose methods are awaited."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.client = DeepGym(*args, **kwargs)
        self.mode, self.scorer = self.client.mode, self.client.scorer

    async def run(self, env: Environment, model_output: str, **_: Any) -> RunResult:
        return await asyncio.to_thread(self.client.run, env, model_output)

    async def run_batch(
        self, env: Environment, outputs: Sequence[str], max_parallel: int = 10, **_: Any
    ) -> BatchResult:
        return await asyncio.to_thread(self.client.run_batch, env, outputs, max_parallel)

    async def eval(
        self, suite: str, model_outputs: Mapping[str, str], max_parallel: int = 100
    ) -> EvalResult:
        return await asyncio.to_thread(self.client.eval, suite, model_outputs, max_parallel)


Client = DeepGym | AsyncDeepGym | None


def scorer_of(dg: Client) -> Scorer:
    return (dg or DeepGym()).scorer


def with_a_verdict(result: RunResult) -> RunResult:
    if result.has_verdict:
        return result
    raise (SandboxError if result.error_type == "sandbox_error" else VerifierError)(result.output)
