"""How the real change fares just now, which tells a wrong answer from a broken environment."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from rewardbox.authoring import Attempt, PerProcess

_TRUSTED_SECONDS = 300.0


class Control:
    """Remembers one run, until it is old or a package of the environment has come or gone."""

    def __init__(self, environment: Path) -> None:
        self._environment = environment
        self._lock = PerProcess(threading.Lock)
        self._known: tuple[Attempt, float, list[int]] | None = None

    def attempt(self, run: Callable[[], Attempt]) -> Attempt:
        with self._lock():
            if self._known:
                attempt, when, state = self._known
                if time.monotonic() - when < _TRUSTED_SECONDS and state == self._state():
                    return attempt
            self.note(attempt := run())
            return attempt

    def note(self, attempt: Attempt) -> None:
        """An answer that passes shows as much as the real change would."""
        self._known = attempt, time.monotonic(), self._state()

    def _state(self) -> list[int]:
        return [path.stat().st_mtime_ns for path in self._environment.glob("lib/*/site-packages")]
