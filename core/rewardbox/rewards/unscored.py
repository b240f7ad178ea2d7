"""The watch on completions that could not be scored."""

import logging
import threading
from collections import deque
from collections.abc import Sequence

from rewardbox.errors import TooManyUnscored
from rewardbox.once import PerProcess
from rewardbox.records import Result
from rewardbox.tasks.rows.advice import shared_cause

logger = logging.getLogger(__name__)

_WINDOW = 1000
# A rate is taken over at least this many completions, so one broken group does not end a run.
_SMALLEST_SAMPLE = 200
_MAX_CAUSES_LOGGED = 100

_lock = PerProcess(threading.Lock)  # one for all watches, since a reward must be picklable


class UnscoredWatch:
    """Logs each new cause, and raises once the share of unscored passes `max_rate`."""

    def __init__(self, max_rate: float) -> None:
        if not 0 <= max_rate <= 1:
            raise ValueError(f"max_unscored_rate must be from 0 to 1, not {max_rate}")
        self._max_rate = max_rate
        self._totals = deque([(0, 0)])  # the unscored and the seen, up to each recent call
        self._logged: set[str] = set()

    def add(self, results: Sequence[Result]) -> None:
        """Take in one call's results. Raises `TooManyUnscored`."""
        if not results:
            return
        causes = [result.feedback for result in results if result.score is None]
        unscored, seen = self._count(len(causes), len(results))
        if not causes:
            return
        for cause in causes:
            shared = shared_cause(cause)
            if shared not in self._logged and len(self._logged) < _MAX_CAUSES_LOGGED:
                self._logged.add(shared)
                logger.warning("A completion is unscored: %r", cause)
        if unscored > self._max_rate * max(seen, _SMALLEST_SAMPLE):
            message = (
                f"{unscored} of the last {seen} completions could not be scored. Fix the cause, "
                f"or raise max_unscored_rate from {self._max_rate}. "
                f"The latest cause: {causes[-1]!r}"
            )
            logger.error("%s", message)  # some trainers swallow exceptions
            raise TooManyUnscored(message)

    def _count(self, unscored: int, size: int) -> tuple[int, int]:
        """Add a call. Gives the totals of the fewest whole calls that fill the window."""
        with _lock():
            totals = self._totals
            unscored, seen = totals[-1][0] + unscored, totals[-1][1] + size
            totals.append((unscored, seen))
            while seen - totals[1][1] >= _WINDOW:
                totals.popleft()
            return unscored - totals[0][0], seen - totals[0][1]
