"""Tracing a family of processes, so as to rule on the calls that their filter refers to us."""

import ctypes
import os
import signal

from rewardbox.sandbox.inside import linux

ALL_TASKS = 0x40000000  # __WALL: wait for threads too

_CONTINUE, _GET_MESSAGE, _GET_REGISTERS, _SET_REGISTERS = 7, 0x4201, 0x4204, 0x4205
_SEIZE, _LISTEN = 0x4206, 0x4208
# Follow fork, vfork and clone, hear from seccomp, and kill them all if the tracer dies.
_OPTIONS = 0x2 | 0x4 | 0x8 | 0x80 | 0x100000
_REFERRED, _STOPPED = 7, 128  # events
_GENERAL_REGISTERS = 1
# Where a call's first three arguments are among those registers.
_ARGUMENTS = (14, 13, 12) if os.uname().machine == "x86_64" else (0, 1, 2)
_NO_SUCH_PROCESS = 0x7FFFFFFF


def seize(pid: int) -> None:
    """Trace a child and all that it starts. Where that is forbidden, referred calls just fail."""
    _ptrace(_SEIZE, pid, 0, _OPTIONS)


def is_referral(status: int) -> bool:
    return status >> 16 == _REFERRED


def resume(thread: int, status: int) -> bool:
    """Let a thread do what it would have done untraced. False if that is to stay stopped."""
    event, number = status >> 16, os.WSTOPSIG(status)
    if event == _STOPPED and number != signal.SIGTRAP:
        _ptrace(_LISTEN, thread, 0, 0)
        return False
    _ptrace(_CONTINUE, thread, 0, 0 if event else number)
    return True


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
