"""How much memory a process holds, and the most that it has held.

The kernel keeps each process's peak resident size, and no confined process can reset it. So a
verdict does not depend on when we look.
"""

import ctypes
import errno
import resource
import sys
from typing import NamedTuple

from rewardbox.sandbox.inside import linux
from rewardbox.sandbox.inside.supervise import procfs

_STATUS, _RUSAGE = (ctypes.c_int * 1)(), (ctypes.c_long * 18)()
_MAXRSS = 4  # its place in a `struct rusage`
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
_MOST_LOOKS = 100


class Usage(NamedTuple):
    """Resident bytes."""

    now: int
    peak: int


def usage(pid: int) -> Usage | None:
    """Of a process that is running. None if it has ended, or is ending."""
    if found := _read(f"/proc/{pid}"):
        return found
    # A process whose first thread has ended shows its memory only through the others.
    seen: list[str] = []
    for _ in range(_MOST_LOOKS):
        threads = procfs.threads(pid)
        if threads == seen:
            return None
        for thread in threads:
            if found := _read(f"/proc/{pid}/task/{thread}"):
                return found
        seen = threads
    return Usage(sys.maxsize, sys.maxsize)  # what keeps moving out of sight could hide anything


def wait(pid: int, options: int = 0) -> tuple[int, int, int]:
    """Like `os.waitpid`, and also gives the peak of that process and of those it waited for."""
    # `os.wait4` builds many objects, and after a fork each page that they touch is a fault.
    while (found := linux.libc.wait4(pid, _STATUS, options, _RUSAGE)) < 0:
        if ctypes.get_errno() != errno.EINTR:
            linux.checked(found, "wait4")
    return found, _STATUS[0], _RUSAGE[_MAXRSS] * _MAXRSS_UNIT


def own_sizes() -> tuple[int, int]:
    """The bytes of this process's address space, and how many of them are resident."""
    try:
        with open("/proc/self/statm") as file:
            mapped, resident = map(int, file.read().split()[:2])
    except OSError:
        return 0, 0
    return mapped * resource.getpagesize(), resident * resource.getpagesize()


def _read(folder: str) -> Usage | None:
    try:
        with open(f"{folder}/status", "rb", buffering=0) as file:
            status = file.read()
    except OSError:
        return None
    now, peak = _size(status, b"\nVmRSS:"), _size(status, b"\nVmHWM:")
    return Usage(now, max(now, peak)) if now else None  # gVisor shows no peak until the end


def _size(status: bytes, label: bytes) -> int:
    kibibytes = status.partition(label)[2].partition(b"kB")[0]
    return int(kibibytes or 0) << 10
