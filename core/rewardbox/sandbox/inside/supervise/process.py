"""A parent's hold on one of its children."""

import os
import signal
from typing import Literal

from rewardbox.sandbox.inside.signals import STOPS
from rewardbox.sandbox.inside.supervise import memory, procfs

Role = Literal["judge", "answer", "launcher", "runner", "assistant", "shell", "device"]
# These fork for each case. A runner's forks go on to become other programs.
LAUNCHERS: tuple[Role, ...] = ("launcher", "runner")

_SIGKILL = int(signal.SIGKILL)
_send = os.kill  # as it is before `shield_forks`


class Process:
    """A child. One that is able to fork leads a process group, which ends with it.

    Attributes:
        ceiling: The resident bytes that it may hold, and so may each process that it starts.
        peak: The most that one of them is known to have held.
    """

    def __init__(self, pid: int, role: Role, has_family: bool, ceiling: int) -> None:
        self.pid, self.role, self._has_family = pid, role, has_family
        self.ceiling, self.peak = ceiling, 0
        self.exit_code: int | None = None

    @property
    def was_killed(self) -> bool:
        """Whether it died of a signal that it did not bring on itself."""
        if self.role == "assistant" and -(self.exit_code or 0) in STOPS:
            return True  # it is the task's own, and its runtime has undone `shield_program`
        return self.exit_code == -_SIGKILL

    def measure(self) -> bool:
        """Bring `peak` up to date. False if it is ending, when only `wait` can do so."""
        usage = memory.usage(self.pid)
        if usage is None:
            return False
        # A judge serves many answers, so what it held for an earlier one does not count.
        self.peak = max(self.peak, usage.now if self.role == "judge" else usage.peak)
        if self.role in LAUNCHERS:
            for program in filter(None, map(memory.usage, procfs.children(self.pid))):
                self.peak = max(self.peak, program.peak)
        return True

    def kill(self) -> None:
        if self.exit_code is None:
            kill(self.pid)
            if self._has_family:
                kill(-self.pid)

    def wait(self) -> int:
        if self.exit_code is None:
            _, status, peak = memory.wait(self.pid)
            self.exit_code = os.waitstatus_to_exitcode(status)
            if peak > self.peak:
                self.peak = peak
            if self._has_family and kill(-self.pid):
                try:
                    while True:
                        self.peak = max(self.peak, memory.wait(-self.pid)[2])
                except ChildProcessError:
                    pass
        assert self.exit_code is not None
        return self.exit_code

    def end(self) -> None:
        self.kill()
        self.wait()


def kill(pid: int) -> bool:
    try:
        _send(pid, _SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True
