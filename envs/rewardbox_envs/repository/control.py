"""Whose fault a failure is. It is the answer's only if the real change passes just now."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable

from rewardbox import Result, SandboxError
from rewardbox.authoring import Attempt, PerProcess, settle
from rewardbox.sandbox import check_machine
from rewardbox_envs.repository.grading import has_crashed

_TRUSTED_SECONDS = 300.0
_SPARE_BYTES = 512 << 20


class Control:
    """Remembers a pass, until it is old, the files have changed or the machine is short.

    Args:
        state: Gives something that changes with any file of the task's tree or environment.
    """

    def __init__(self, state: Callable[[], object]) -> None:
        self._state = state
        self._lock = PerProcess(threading.Lock)
        self._known: tuple[Attempt, float, object] | None = None

    def settle(self, answer: Callable[[], Attempt], real: Callable[[], Attempt]) -> Result:
        """The answer's result, or `unscored`. Each argument makes one run."""
        attempt = answer()
        if attempt.result.passed:  # that shows as much as the real change would
            if not self._is_recent():
                self._known = attempt, time.monotonic(), self._state()
            return attempt.result
        is_short = _machine_is_short()
        control = self._attempt(real, afresh=is_short)
        if not control.result.passed:
            cause = control.trouble.cause if control.trouble else control.result.feedback
            verdict = settle(attempt, lambda: control)
            otherwise = Result.unscored(f"the real change does not pass just now: {cause}")
            return verdict if verdict.score is None else otherwise
        # A shortage or a signal from outside may have passed since. The answer's own fault has not.
        return (answer() if is_short or has_crashed(attempt.outcome) else attempt).result

    def _attempt(self, real: Callable[[], Attempt], *, afresh: bool) -> Attempt:
        state = self._state()
        with self._lock():
            if self._known and self._is_recent() and self._known[2] == state and not afresh:
                return self._known[0]
            attempt = real()
            self._known = (attempt, time.monotonic(), state) if attempt.result.passed else None
            return attempt

    def _is_recent(self) -> bool:
        known = self._known
        return known is not None and time.monotonic() - known[1] < _TRUSTED_SECONDS


def _machine_is_short() -> bool:
    """A copy of a project takes more disk than other answers need."""
    try:
        check_machine()
        return shutil.disk_usage(tempfile.gettempdir()).free < _SPARE_BYTES
    except (SandboxError, OSError):
        return True
