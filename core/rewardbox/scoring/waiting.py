"""Waiting for a result without missing Ctrl-C."""

import contextlib
from concurrent.futures import Future

from rewardbox.records import Result

_SECONDS_BETWEEN_WAKES = 0.1


def wait_for(result: Future[Result]) -> Result:
    """A signal may land on any thread, and Python handles it only once the main one wakes."""
    while not result.done():
        with contextlib.suppress(TimeoutError):
            result.exception(_SECONDS_BETWEEN_WAKES)
    return result.result()
