"""Forking, confining and ending a parent's children."""

import os
import resource
import signal
from typing import Literal

from rewardbox.sandbox.inside import linux, protocol
from rewardbox.sandbox.inside.answer import answer_main, launcher_main
from rewardbox.sandbox.inside.confinement import Confinement, limit, tie_to
from rewardbox.sandbox.inside.judge import judge_main

Role = Literal["judge", "answer", "launcher", "shell", "device"]

# The number that each of a child's descriptors gets, in the order in which they are given.
_LAYOUTS: dict[Role, tuple[int, ...]] = {
    "judge": (protocol.CHANNEL, protocol.JOURNAL),
    "answer": (protocol.CHANNEL,),
    "shell": (protocol.CHANNEL,),
    "device": (protocol.CHANNEL,),
    "launcher": (protocol.LAUNCHER, 0, 1, protocol.CHANNEL),
}
_SIGKILL = int(signal.SIGKILL)


class Forker:
    """Makes confined children that keep only the standard streams and what they are given."""

    def __init__(self, confinement: Confinement, journal: int) -> None:
        self._confinement, self._journal = confinement, journal
        self._pid, self._own_bytes = os.getpid(), _address_space()
        self._on_device: set[Role] = {"judge", "device"} if confinement.profile.devices else set()
        self._with_family: set[Role] = {"launcher", "shell", *self._on_device}
        if confinement.name == "none":
            self._with_family = set(_LAYOUTS)

    def fork(self, role: Role, descriptors: list[int], memory: int, largest_file: int) -> "Process":
        has_family = role in self._with_family
        if pid := linux.fork():
            return Process(pid, role, has_family)
        try:
            layout = _LAYOUTS[role]
            try:
                if has_family:
                    os.setpgid(0, 0)
                if role in self._on_device and self._confinement.name == "landlock":
                    # CUDA must name its threads. Landlock's rule for that is bound to an inode,
                    # which /proc replaces under memory pressure unless it is held open. Under
                    # `mount` this must not be done: it would be a way out of the root.
                    descriptors = [*descriptors, os.open("/proc/self/task", os.O_PATH)]
                    layout = (*layout, protocol.OWN_THREADS)
                self._confine(role, memory)
                limit(resource.RLIMIT_FSIZE, largest_file)
                for source, target in zip(descriptors, layout, strict=True):
                    os.dup2(source, target)
            except BaseException as error:
                protocol.record_fault(self._journal, error)
                raise
            os.closerange(max(layout) + 1, protocol.MAX_OPEN_FILES)
            if role == "judge":
                judge_main()
            elif role == "launcher":
                launcher_main(self._confinement)
            else:
                answer_main()
            os._exit(0)
        finally:
            os._exit(1)

    def _confine(self, role: Role, memory: int) -> None:
        if role in self._on_device:  # CUDA reserves terabytes of address space, so that is free
            self._confinement.enter_on_device(self._pid)
            return
        if role == "shell":
            self._confinement.enter_as_shell(self._pid)
        elif role == "launcher":
            self._confinement.enter()
            tie_to(self._pid)
        else:
            self._confinement.enter()
            self._confinement.seal(self._pid, role == "judge")
        limit(resource.RLIMIT_AS, self._own_bytes + memory)


class Process:
    """A child. One that is able to fork leads a process group, which ends with it."""

    def __init__(self, pid: int, role: Role, has_family: bool) -> None:
        self.pid, self.role, self._has_family = pid, role, has_family
        self._exit_code: int | None = None

    def kill(self) -> None:
        if self._exit_code is None:
            _kill(self.pid)
            if self._has_family:
                _kill(-self.pid)

    def wait(self) -> int:
        if self._exit_code is None:
            self._exit_code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            if self._has_family and _kill(-self.pid):
                try:
                    while True:
                        os.waitpid(-self.pid, 0)
                except ChildProcessError:
                    pass
        return self._exit_code

    def end(self) -> int:
        self.kill()
        return self.wait()


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, _SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _address_space() -> int:
    """What the interpreter and the preloaded libraries take, which no answer is charged for."""
    try:
        with open("/proc/self/statm") as file:
            return int(file.read().split()[0]) * resource.getpagesize()
    except OSError:
        return 0
