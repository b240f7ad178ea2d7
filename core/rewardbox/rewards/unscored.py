"""The watch on completions that could not be scored."""

import logging
from collections import deque
from collections.abc import Sequence

from rewardbox.errors import TooManyUnscored
from rewardbox.records import Result

logger = logging.getLogger(__name__)

_WINDOW = 1000
# A rate is taken over at least this many completions, so one broken group does not end a run.
_SMALLEST_SAMPLE = 200
_MAX_CAUSES_LOGGED = 100


class UnscoredWatch:
    """Logs each new cause, and raises once the share of unscored passes `max_rate`."""

    def __init__(self, max_rate: float) -> None:
        if not 0 <= max_rate <= 1:
            raise ValueError(f"max_unscored_rate must be from 0 to 1, not {max_rate}")
        self._max_rate = max_rate
        self._recent: deque[bool] = deque(maxlen=_WINDOW)
        self._logged: set[str] = set()

    def add(self, results: Sequence[Result]) -> None:
        """Take in one call's results. Raises `TooManyUnscored`."""
        self._recent.extend([result.score is None for result in results])
        causes = [result.feedback for result in results if result.score is None]
        if not causes:
            return
        for cause in causes:
            if cause not in self._logged and len(self._logged) < _MAX_CAUSES_LOGGED:
                self._logged.add(cause)
                logger.warning("A completion is unscored: %r", cause)
        if len(results) > _WINDOW:
            unscored, seen = len(causes), len(results)
        else:
            unscored, seen = self._recent.count(True), len(self._recent)
        if unscored > self._max_rate * max(seen, _SMALLEST_SAMPLE):
            message = (
                f"{unscored} of the last {seen} completions could not be scored. Fix the cause, "
                f"or raise max_unscored_rate from {self._max_rate}. "
                f"The latest cause: {causes[-1]!r}"
            )
            logger.error("%s", message)  # some trainers swallow exceptions
            raise TooManyUnscored(message)
