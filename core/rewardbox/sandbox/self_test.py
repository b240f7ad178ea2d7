"""Each kind of sandbox passes a known-good answer of ours before it judges a real one."""

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Any

from rewardbox.errors import MachineUnfit, RewardboxError, SandboxError
from rewardbox.once import Once
from rewardbox.records import Result

# Once a test has failed several times in a row, each failure stands for some multiple of the time
# that it took. So a long queue drains quickly behind a slow failure, and a passing fault heals.
_TRIES_BEFORE_RESTING, _REST_FACTOR = 3, 10


@dataclass(frozen=True)
class SelfTest:
    """A known-good answer, which shows whether one kind of sandbox works on this machine.

    Attributes:
        name: What it tries, such as `kernels on the CPU`. A process passes each name once.
        run: Judges the known-good answer in the `Sandbox` that it is given.
        advice: What to do if it fails.
    """

    name: str
    run: Callable[[Any], Result]
    advice: str = "Run `rewardbox doctor` to see what else works here."


class Standing:
    """How one self-test has fared in this process."""

    def __init__(self) -> None:
        self.has_passed = False
        self._lock = threading.Lock()
        self._failures, self._rests_until = 0, 0.0
        self._last_failure: RewardboxError = SandboxError()

    def require(self, test: SelfTest, run: Callable[[], Result]) -> None:
        """Raise `SandboxError` or `MachineUnfit`, unless the test has passed or passes now."""
        with self._lock:
            if self.has_passed:
                return
            with self.attempt(test):
                result = run()
                if not result.passed:
                    cause = result.feedback.strip().rstrip(".")
                    raise SandboxError(f"a known-good answer came out {result.status} ({cause})")
            self.has_passed = True

    @contextlib.contextmanager
    def attempt(self, test: SelfTest) -> Iterator[None]:
        """Do the test, or a step towards it, unless it is resting after failures."""
        started = monotonic()
        if started < self._rests_until:
            raise copy.copy(self._last_failure)
        try:
            yield
        except MachineUnfit as refusal:
            self._note_failure(refusal, started)
            raise
        except SandboxError as error:
            failure = SandboxError(f"{test.name} cannot be scored here: {error}. {test.advice}")
            self._note_failure(failure, started)
            raise failure from error

    def _note_failure(self, failure: RewardboxError, started: float) -> None:
        self._failures, self._last_failure = self._failures + 1, failure
        if self._failures >= _TRIES_BEFORE_RESTING:
            now = monotonic()
            self._rests_until = now + _REST_FACTOR * (now - started)


def standing_of(test: SelfTest, isolation: str) -> Standing:
    return _standings.get((test.name, isolation), Standing)


_standings = Once[Standing]()
