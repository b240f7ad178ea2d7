"""The watch on completions that could not be scored."""

import logging
import os
import threading
from collections import deque
from collections.abc import Sequence

from rewardbox.errors import TooManyUnscored
from rewardbox.records import Result
from rewardbox.tasks.rows.advice import shared_cause

logger = logging.getLogger(__name__)

_WINDOW = 1000
# A rate is taken over at least this many completions, so one broken group does not end a run.
_SMALLEST_SAMPLE = 200
_MAX_CAUSES_LOGGED = 100

# One for all watches, since a reward must be picklable. A fork waits until no thread holds it.
_lock = threading.Lock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


class UnscoredWatch:
    """Logs each new cause, and raises once the share of unscored passes `max_rate`."""

    def __init__(self, max_rate: float) -> None:
        if not 0 <= max_rate <= 1:
            raise ValueError(f"max_unscored_rate must be from 0 to 1, not {max_rate}")
        self._max_rate = max_rate
        self._recent: deque[tuple[int, int]] = deque()  # each call's unscored, and its size
        self._unscored = self._seen = 0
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
        with _lock:
            self._recent.append((unscored, size))
            self._unscored, self._seen = self._unscored + unscored, self._seen + size
            while self._seen - self._recent[0][1] >= _WINDOW:
                unscored, size = self._recent.popleft()
                self._unscored, self._seen = self._unscored - unscored, self._seen - size
            return self._unscored, self._seen
