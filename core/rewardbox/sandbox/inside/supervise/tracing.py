"""Tracing a family of processes, to rule on the signals that they send and that they get."""

import ctypes
import os
import signal
from collections.abc import Container

from rewardbox.sandbox.inside import linux
from rewardbox.sandbox.inside.signals import STOPS

ALL_TASKS = 0x40000000  # __WALL: wait for threads too

_CONTINUE, _GET_MESSAGE, _GET_REGISTERS, _SET_REGISTERS = 7, 0x4201, 0x4204, 0x4205
_GET_SIGNAL, _SEIZE, _LISTEN = 0x4202, 0x4206, 0x4208
# Follow fork, vfork and clone, hear from seccomp, and kill them all if the tracer dies.
_OPTIONS = 0x2 | 0x4 | 0x8 | 0x80 | 0x100000
_REFERRED, _STOPPED = 7, 128  # events
_GENERAL_REGISTERS = 1
# Where a call's first three arguments are among those registers.
_ARGUMENTS = (14, 13, 12) if os.uname().machine == "x86_64" else (0, 1, 2)
_CAUSE, _SENDER = 2, 4  # their places among the integers of a `siginfo_t`
_BY_A_PROCESS = (0, -1, -6)  # the causes for kill, sigqueue and tgkill
_NO_SUCH_PROCESS = 0x7FFFFFFF


def fork() -> int:
    """Trace the child and all that it starts. Where that is forbidden, referred calls just fail."""
    gate, latch = os.pipe()
    if pid := linux.fork():
        _ptrace(_SEIZE, pid, 0, _OPTIONS)
    os.close(latch)
    if not pid:
        os.read(gate, 1)  # it must start nothing before it is traced
    os.close(gate)
    return pid


def is_referral(status: int) -> bool:
    return status >> 16 == _REFERRED


def resume(thread: int, status: int, family: Container[int]) -> bool:
    """Let a thread do what it would have done untraced. False if that is to stay stopped.

    It does not get a request to stop from a process that is not in `family`.
    """
    event, number = status >> 16, os.WSTOPSIG(status)
    if event == _STOPPED and number != signal.SIGTRAP:
        _ptrace(_LISTEN, thread, 0, 0)
        return False
    is_dropped = event or (number in STOPS and _is_from_outside(thread, family))
    _ptrace(_CONTINUE, thread, 0, 0 if is_dropped else number)
    return True


def _is_from_outside(thread: int, family: Container[int]) -> bool:
    details = (ctypes.c_int * 32)()
    _ptrace(_GET_SIGNAL, thread, 0, ctypes.addressof(details))
    return details[_CAUSE] in _BY_A_PROCESS and details[_SENDER] not in family


class Referral:
    """A call that waits for our ruling.

    Raises:
        OSError: The caller has been killed meanwhile.
    """

    def __init__(self, thread: int) -> None:
        self._thread = thread
        self._registers = registers = (ctypes.c_uint64 * 64)()
        self._vector = (ctypes.c_size_t * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
        self._transfer(_GET_REGISTERS)
        tag = ctypes.c_ulong()
        linux.checked(_ptrace(_GET_MESSAGE, thread, 0, ctypes.addressof(tag)), "ptrace")
        self.tag = tag.value
        self.arguments = [ctypes.c_int(registers[index]).value for index in _ARGUMENTS]

    def refuse(self) -> None:
        """Make it fail, as it would if its first argument named no process."""
        self._registers[_ARGUMENTS[0]] = _NO_SUCH_PROCESS
        self._transfer(_SET_REGISTERS)

    def _transfer(self, request: int) -> None:
        vector = ctypes.addressof(self._vector)
        linux.checked(_ptrace(request, self._thread, _GENERAL_REGISTERS, vector), "ptrace")


def _ptrace(*arguments: int) -> int:
    return int(linux.libc.ptrace(*map(ctypes.c_long, arguments)))
