"""Forking and confining a parent's children."""

import os
import resource
from typing import NoReturn

from rewardbox.sandbox.inside import linux, protocol
from rewardbox.sandbox.inside.confine.confinement import Confinement, limit, tie_to
from rewardbox.sandbox.inside.judging.judge import judge_main
from rewardbox.sandbox.inside.supervise import tracing
from rewardbox.sandbox.inside.supervise.answer import answer_main, launcher_main
from rewardbox.sandbox.inside.supervise.memory import own_sizes
from rewardbox.sandbox.inside.supervise.process import LAUNCHERS, Process, Role
from rewardbox.sandbox.inside.supervise.shell import Shell

# The number that each of a child's descriptors gets, in the order in which they are given.
_LAYOUTS: dict[Role, tuple[int, ...]] = {
    "judge": (protocol.CHANNEL, protocol.JOURNAL),
    "answer": (protocol.CHANNEL,),
    "shell": (protocol.CHANNEL,),
    "device": (protocol.CHANNEL,),
    "assistant": (protocol.CHANNEL,),
    "launcher": (protocol.LAUNCHER, 0, 1, protocol.CHANNEL),
    "runner": (protocol.LAUNCHER, 0, 1, protocol.CHANNEL),
}
# Address space is not charged, and this much holds the most threads with a 256 MiB stack each. It
# is still capped, since the kernel's tables for it take memory that is not counted as resident.
_SPARE_ADDRESS_SPACE = 64 << 30
_NO_CEILING = 1 << 63
_ROOM_TO_HOLD_A_BUILD = 100 << 20


class Forker:
    """Makes confined children that keep only the standard streams and what they are given."""

    def __init__(self, confinement: Confinement, journal: int) -> None:
        self._confinement, self._journal = confinement, journal
        self._pid = os.getpid()
        self._largest_for_programs = confinement.profile.disk_factor * protocol.MAX_FILE_BYTES
        # No answer is charged for the interpreter and the preloaded libraries.
        self._mapped_bytes, self.resident_bytes = own_sizes()
        self._on_device: set[Role] = {"judge", "device"} if confinement.profile.devices else set()
        self._with_family: set[Role] = {*LAUNCHERS, "shell", *self._on_device}
        if confinement.name == "none":
            self._with_family = set(_LAYOUTS)

    def fork(self, role: Role, descriptors: list[int], memory: int, largest_file: int) -> Process:
        if pid := linux.fork():
            return Process(pid, role, role in self._with_family, self._ceiling(role, memory))
        self._become(role, descriptors, memory, largest_file)

    def fork_shell(self, descriptors: list[int], memory: int, judge: Process) -> Process:
        if self._confinement.name == "none":
            return self.fork("shell", descriptors, memory, protocol.MAX_FILE_BYTES)
        if not (pid := tracing.fork()):
            self._become("shell", descriptors, memory, protocol.MAX_FILE_BYTES)
        return Shell(pid, self.resident_bytes + memory, judge)

    def _ceiling(self, role: Role, memory: int) -> int:
        if role in self._on_device:
            return _NO_CEILING
        if role == "runner":  # an executable holds no interpreter, but its peak starts at ours
            return max(memory, self.resident_bytes + min(memory, _ROOM_TO_HOLD_A_BUILD))
        return self.resident_bytes + memory

    def _become(
        self, role: Role, descriptors: list[int], memory: int, largest_file: int
    ) -> NoReturn:
        try:
            layout = _LAYOUTS[role]
            if role in ("answer", "device") and len(descriptors) > 1:
                layout = (*layout, 0, 1)  # it was started with streams
            try:
                if role in self._with_family:
                    os.setpgid(0, 0)
                if role in self._on_device and self._confinement.name == "landlock":
                    # CUDA must name its threads. Landlock's rule for that is bound to an inode,
                    # which /proc replaces under memory pressure unless it is held open. Under
                    # `mount` this must not be done: it would be a way out of the root.
                    descriptors = [*descriptors, os.open("/proc/self/task", os.O_PATH)]
                    layout = (*layout, protocol.OWN_THREADS)
                self._confine(role, memory)
                is_program = role in ("shell", "runner")
                limit(
                    resource.RLIMIT_FSIZE,
                    self._largest_for_programs if is_program else largest_file,
                )
                for source, target in zip(descriptors, layout, strict=True):
                    os.dup2(source, target)
            except BaseException as error:
                protocol.record_fault(self._journal, error)
                raise
            os.closerange(max(layout) + 1, protocol.MAX_OPEN_FILES)
            if role == "judge":
                judge_main()
            elif role in LAUNCHERS:
                is_traced = role == "runner" and self._confinement.name != "none"
                launcher_main(self._confinement, self._ceiling(role, memory), is_traced)
            else:
                answer_main()
            os._exit(0)
        finally:
            os._exit(1)

    def _confine(self, role: Role, memory: int) -> None:
        if role in self._on_device:  # CUDA reserves terabytes of address space, so that is free
            self._confinement.enter_on_device(self._pid, is_judge=role == "judge")
            return
        if role == "shell":
            self._confinement.enter_as_shell(self._pid)
        elif role in LAUNCHERS:
            self._confinement.enter(may_execute=role == "runner")
            tie_to(self._pid)
        else:
            self._confinement.enter(may_execute=role == "assistant")
            self._confinement.seal(self._pid, role == "judge")
        limit(resource.RLIMIT_AS, self._mapped_bytes + memory + _SPARE_ADDRESS_SPACE)
