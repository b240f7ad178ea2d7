"""The system calls that Python has no function for."""

import ctypes
import os
import signal
import struct

# PyDLL keeps the GIL across a call, which `fork` below relies on.
libc = ctypes.PyDLL(None, use_errno=True)

CAP_DAC_READ_SEARCH = 1 << 2
_CAPABILITY_VERSION_3 = 0x20080522
_MFD_CLOEXEC = 1
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_PR_SET_THP_DISABLE = 41
_SIGKILL = int(signal.SIGKILL)


def checked(result: int, name: str) -> int:
    """Turn a libc failure into an `OSError`."""
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def fork() -> int:
    """Fork without Python's after-fork work, a quarter of the cost of `os.fork`.

    That work repairs the state of other threads and reseeds `random`. A warm parent has one
    thread, and wants its seed inherited.
    """
    return checked(libc.fork(), "fork")


def memfd_create() -> int:
    """Pythons that are built for old systems, as conda's and uv's are, lack this in `os`."""
    return checked(libc.memfd_create(b"rewardbox", _MFD_CLOEXEC), "memfd_create")


def die_with_parent() -> None:
    checked(libc.prctl(_PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0), "prctl")


def adopt_orphans() -> None:
    checked(libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "prctl")


def forgo_huge_pages() -> None:
    checked(libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0), "prctl")


def forbid_new_privileges() -> None:
    checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl")


def drop_capabilities(keep: int = 0) -> None:
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    checked(libc.capset(header, struct.pack("6I", keep, keep, 0, 0, 0, 0)), "capset")
