"""Trying a request again, with back-off and a deadline."""

import asyncio
import contextlib
import math
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from rewardbox.errors import RewardboxError

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
# A wrong address should show soon, and a restart should be waited for.
_FIRST_CONTACT_SECONDS, _OUTAGE_SECONDS = 5.0, 120.0


class TryAgain(RewardboxError):
    """A failure that may pass. `busy` means that the other side is there, but has no room."""

    def __init__(self, cause: str, *, busy: bool = False, after: float = 0.0) -> None:
        super().__init__(cause)
        self.busy, self.after = busy, after


class Retries:
    """Back-off for one destination. An outage is timed once, and not again for each request."""

    def __init__(self, deadline: float) -> None:
        if not 0 < deadline < math.inf:
            raise ValueError(f"deadline must be a number of seconds above 0, not {deadline}")
        self._deadline, self._patience = deadline, _FIRST_CONTACT_SECONDS
        self._down: tuple[float, float] | None = None  # since when, and when it was last seen so

    async def run(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Raises `TryAgain` when it gives up."""
        cause, pause = "no reply", _FIRST_PAUSE
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._deadline):
                while True:
                    try:
                        reply = await _unless_it_times_out(attempt)
                    except TryAgain as failure:
                        cause = str(failure)
                        if self._is_hopeless(failure):
                            raise
                        await asyncio.sleep(failure.after + pause * random.SystemRandom().random())
                        pause = min(2 * pause, _LONGEST_PAUSE)
                    else:
                        self._down, self._patience = None, _OUTAGE_SECONDS
                        return reply
        raise TryAgain(f"the deadline of {self._deadline:g} s passed: {cause}")

    def _is_hopeless(self, failure: TryAgain) -> bool:
        if failure.busy:
            self._down, self._patience = None, _OUTAGE_SECONDS
            return False
        now = time.monotonic()
        since, last_seen = self._down or (now, now)
        if now - last_seen > _OUTAGE_SECONDS:
            since = now  # this is another outage
        self._down = since, now
        return now - since > self._patience


async def _unless_it_times_out(attempt: Callable[[], Awaitable[T]]) -> T:
    """The deadline arrives as a cancellation, so a `TimeoutError` here is the attempt's own."""
    try:
        return await attempt()
    except TimeoutError as error:
        raise TryAgain(f"it timed out: {error!r}") from error
