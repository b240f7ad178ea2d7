"""Each kind of sandbox passes a known-good answer of ours before it judges a real one."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

from rewardbox.errors import SandboxError
from rewardbox.records import Result

if TYPE_CHECKING:
    from rewardbox.sandbox.job import Job
    from rewardbox.sandbox.sandbox import Sandbox

# Once a test has failed several times in a row, each failure stands for some multiple of the time
# that it took. So a long queue drains quickly behind a slow failure, and a passing fault heals.
_TRIES_BEFORE_RESTING, _REST_FACTOR = 3, 10


@dataclass(frozen=True)
class SelfTest:
    """A known-good answer, which shows whether one kind of sandbox works on this machine.

    Attributes:
        name: What it tries, such as `kernels on the CPU`. A process passes each name once.
        run: Judges the known-good answer.
        advice: What to do if it fails.
    """

    name: str
    run: Callable[["Sandbox"], Result]
    advice: str = "Run `rewardbox doctor` to see what else works here."


class Standing:
    """How one self-test has fared in this process."""

    def __init__(self) -> None:
        self.has_passed = False
        self._lock = threading.Lock()
        self._failures, self._cause, self._rests_until = 0, "", 0.0

    def require(self, test: SelfTest, sandbox: "Sandbox", job: "Job | None") -> None:
        """Raise `SandboxError` unless the test has passed, or passes now."""
        if job:  # workers start their parents side by side, and then one of them runs the test
            with self._attempt():
                sandbox.warm_up(job)
        with self._lock:
            if not self.has_passed:
                with self._attempt():
                    _run(test, sandbox)
                self.has_passed = True

    @contextlib.contextmanager
    def _attempt(self) -> Iterator[None]:
        started = monotonic()
        if started < self._rests_until:
            raise SandboxError(self._cause)
        try:
            yield
        except SandboxError as error:
            self._failures, self._cause = self._failures + 1, str(error)
            if self._failures >= _TRIES_BEFORE_RESTING:
                now = monotonic()
                self._rests_until = now + _REST_FACTOR * (now - started)
            raise


def _run(test: SelfTest, sandbox: "Sandbox") -> None:
    result = test.run(sandbox)
    if not result.passed:
        cause = result.feedback.strip().rstrip(".")
        raise SandboxError(
            f"{test.name} cannot be scored here, since a known-good answer came out "
            f"{result.status} ({cause}). {test.advice}"
        )


def standing_of(test: SelfTest, isolation: str) -> Standing:
    key = test.name, isolation
    return _standings.get(key) or _standings.setdefault(key, Standing())


_standings: dict[tuple[str, str], Standing] = {}
os.register_at_fork(after_in_child=_standings.clear)  # another thread may have held a lock
