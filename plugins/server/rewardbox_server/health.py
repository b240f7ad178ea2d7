"""Whether the workers work, found out by giving them something to do."""

import asyncio
import time

from rewardbox import AsyncScorer, RewardboxError, load_environment

_FRESH_SECONDS = 1.0
_WAIT_SECONDS = 2.0
# A probe queues behind slow answers, so only a very long wait means that the workers are stuck.
_STUCK_SECONDS = 600.0


class Probe:
    def __init__(self, scorer: AsyncScorer) -> None:
        self._scorer, self._env = scorer, load_environment("reverse_string")
        self._running: asyncio.Task[None] | None = None
        self._started, self._problem = 0.0, ""

    async def problem(self) -> str:
        """Why a known answer did not pass just now, or nothing if it did."""
        now = time.monotonic()
        if self._running is None or (self._running.done() and now - self._started > _FRESH_SECONDS):
            self._running, self._started = asyncio.create_task(self._run()), now
        await asyncio.wait([self._running], timeout=_WAIT_SECONDS)
        if not self._running.done() and now - self._started > _STUCK_SECONDS:
            return f"no worker has been free for {_STUCK_SECONDS:g} s"
        return self._problem

    async def _run(self) -> None:
        try:
            result = await self._scorer.run(self._env, self._env.reference)
            self._problem = "" if result.passed else result.feedback
        except RewardboxError as error:
            self._problem = str(error)
