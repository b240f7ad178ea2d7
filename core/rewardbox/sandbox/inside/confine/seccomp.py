"""System call filters.

The kernel takes 1.7 ms to load the long allowlist and 0.2 ms to load a short filter. So the parent
loads the allowlist once, for all its children, and each child adds the little that it must lose.
"""

import ctypes
import errno
import fcntl
import os
import resource
import signal
import struct
import sys
from _socket import AF_UNIX, SOCK_SEQPACKET, SOCK_STREAM

from rewardbox.sandbox.inside import linux
from rewardbox.sandbox.inside.confine import syscalls
from rewardbox.sandbox.profile import Profile

Instruction = tuple[int, int, int, int]  # code, jump if true, jump if false, operand
Program = list[Instruction]

# For each machine: its column in `syscalls`, and its AUDIT_ARCH value.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_NUMBERS = syscalls.HARMLESS | syscalls.IGNORED | syscalls.GUARDED | syscalls.PARENTAL
_NUMBERS |= syscalls.FOR_PROGRAMS | syscalls.UNSUPPORTED | syscalls.FOR_DEVICES
_NUMBERS |= syscalls.FOR_A_VIEW | syscalls.ABOUT_ITSELF | syscalls.FOR_TRACING

# The tags of the calls that a shell's filter refers to its tracer.
KILL, TGKILL, SETPGID, TIMER = 1, 2, 3, 4

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ERRNO, _TRACE = 0x50000, 0x7FF00000
_ALLOW: Program = [(_RETURN, 0, 0, 0x7FFF0000)]
_IGNORE: Program = [(_RETURN, 0, 0, _ERRNO)]
_DENY: Program = [(_RETURN, 0, 0, _ERRNO | errno.EPERM)]
_ABSENT: Program = [(_RETURN, 0, 0, _ERRNO | errno.ENOSYS)]
_UNSUPPORTED: Program = [(_RETURN, 0, 0, _ERRNO | errno.ENOTSUP)]
_LOAD_NUMBER: Program = [(_LOAD, 0, 0, 0)]
_LOAD_MACHINE: Program = [(_LOAD, 0, 0, 4)]

_PR_SET_SECCOMP, _MODE_FILTER = 22, 2
_CLONE_THREAD = 0x10000
# The flags for new namespaces, CLONE_PARENT, CLONE_UNTRACED, and the signal sent as a child ends.
_CLONE_OUTWARDS = 0x7E020000 | 0x8000 | 0x800000 | 0xFF
_SHARED_MEMORY = 0x21  # MAP_SHARED and MAP_ANONYMOUS
_F_GETPIPE_SZ = 1032
_FIRST_RECENT_CALL = 424
_RLIMIT_RTTIME = 15
_OWN_PID = 0x7EADBEEF  # a placeholder that each child overwrites
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
_PLAIN_IOCTLS = [0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451]


class Filter:
    """An assembled program, ready to be loaded into the calling process."""

    def __init__(self, program: Program) -> None:
        code = b"".join(struct.pack("HBBI", *instruction) for instruction in program)
        self._code = ctypes.create_string_buffer(code, len(code))
        self._header = struct.pack("HP", len(program), ctypes.addressof(self._code))
        self._words = memoryview(self._code).cast("B").cast("I")
        self._pid_words = [2 * i + 1 for i, step in enumerate(program) if step[3] == _OWN_PID]

    def load(self) -> None:
        for index in self._pid_words:
            self._words[index] = os.getpid()
        linux.checked(linux.libc.prctl(_PR_SET_SECCOMP, _MODE_FILTER, self._header), "seccomp")


def parent_filter(profile: Profile) -> Filter:
    """Everything that is not listed fails: sockets, exec, ptrace, namespaces, io_uring."""
    # Truncating a file that is opened for reading gets past Landlock before Linux 6.2.
    truncation = os.O_TRUNC | os.O_ACCMODE
    sly_opens = [os.O_TRUNC | os.O_RDONLY, os.O_TRUNC | os.O_ACCMODE]
    # The other commands can send signals (F_SETOWN), or stall the owner of a file (leases).
    fcntls = [fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD]
    fcntls += [fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_GETLK, _F_GETPIPE_SZ]
    # A real lock on a library could stall others. Within one process these never conflict anyway.
    locks = [fcntl.F_SETLK, fcntl.F_SETLKW]
    # The kernel enforces these two with SIGKILL, which must always mean an outside cause.
    lethal_limits = [resource.RLIMIT_CPU, _RLIMIT_RTTIME]
    # A datagram pair could send to any named socket.
    stream_only = _if_argument(1, [SOCK_STREAM], _ALLOW, mask=0xF) + _DENY
    connected = _if_argument(1, [SOCK_STREAM, SOCK_SEQPACKET], _ALLOW, mask=0xF) + _DENY
    pair = connected if profile.programs else stream_only  # rustc starts its linker with one
    guarded = {
        "open": _if_argument(1, sly_opens, _DENY, mask=truncation) + _ALLOW,
        "openat": _if_argument(2, sly_opens, _DENY, mask=truncation) + _ALLOW,
        "ioctl": _if_argument(1, _PLAIN_IOCTLS, _ALLOW) + _DENY,
        "fcntl": _if_argument(1, fcntls, _ALLOW) + _if_argument(1, locks, _IGNORE) + _DENY,
        "getpriority": _if_argument(0, [os.PRIO_PROCESS], _only_zero(1)) + _DENY,
        "socketpair": _if_argument(0, [AF_UNIX], pair) + _DENY,
        "setrlimit": _if_argument(0, lethal_limits, _DENY) + _ALLOW,
        "prlimit64": _if_argument(1, lethal_limits, _DENY) + _if_argument(0, [0], _ALLOW) + _DENY,
    }
    if profile.starts_programs:
        guarded["mmap"] = _ALLOW
    else:  # shared memory can be held without being resident, so no peak would show it
        guarded["mmap"] = _if_shared_memory(_DENY)
    if profile.devices:  # CUDA listens on a Unix socket of its own. Nothing can connect out.
        guarded |= {"ioctl": _ALLOW, "socket": _if_argument(0, [AF_UNIX], connected) + _DENY}
        guarded["getpriority"] = _ALLOW
    program = _LOAD_MACHINE + [(_IF_EQUAL, 1, 0, _machine()[1])] + _DENY + _LOAD_NUMBER
    for name, verdict in guarded.items():
        program += _if_call([name], verdict)
    program += _if_call([*syscalls.HARMLESS, *syscalls.PARENTAL], _ALLOW)
    if profile.starts_programs:
        program += _if_call([*syscalls.FOR_PROGRAMS, *syscalls.ABOUT_ITSELF], _ALLOW)
    else:
        program += _if_call([*syscalls.ABOUT_ITSELF], _only_zero(0))
    if profile.devices:
        program += _if_call([*syscalls.FOR_DEVICES, *syscalls.FOR_A_VIEW], _ALLOW)
    if profile.programs:
        program += _if_call([*syscalls.FOR_TRACING], _ALLOW)
    program += _if_call([*syscalls.UNSUPPORTED], _UNSUPPORTED)
    program += _if_call([*syscalls.IGNORED], _IGNORE)
    # libc falls back from a recent call, such as clone3, only when told that it does not exist.
    return Filter(program + [(_IF_AT_LEAST, 0, 1, _FIRST_RECENT_CALL)] + _ABSENT + _DENY)


def child_filter(*, judge: bool) -> Filter:
    """A child may start threads and signal itself. A judge may also make and pass descriptors."""
    return Filter(
        _within_itself()
        + _if_call(["clone"], _if_argument(0, [_CLONE_THREAD], _ALLOW, mask=_CLONE_THREAD) + _DENY)
        + _if_call(["fork", "prctl", "setpgid", "ptrace"], _DENY)
        + _if_call([] if judge else ["memfd_create", "sendmsg"], _DENY)
        + _ALLOW
    )


def executable_filter() -> Filter:
    """Of all that a parent gains by allowing programs, a child keeps only `execve`.

    A launcher also traces its programs, which lose `ptrace` with `child_filter`.
    """
    denied = ["vfork", "timer_create", *syscalls.FOR_A_VIEW]
    return Filter(
        _LOAD_NUMBER
        + _if_call(["mmap"], _if_shared_memory(_DENY))
        + _if_call(denied, _DENY)
        + _ALLOW
    )


def device_filter() -> Filter:
    """A child with devices may start programs too. They stay in its group, and end with it."""
    denied = ["setpgid", *syscalls.FOR_A_VIEW, *syscalls.FOR_TRACING]
    return Filter(_within_itself() + _plain_children() + _if_call(denied, _DENY) + _ALLOW)


def shell_filter() -> Filter:
    """A shell is hostile. It may start plain children, and its tracer rules on its signals.

    A referred call fails if there is no tracer.
    """
    # One page of shared memory at a time is enough for a lock between processes.
    one_page = [(_LOAD, 0, 0, 24), (_IF_AT_LEAST, 1, 0, resource.getpagesize() + 1)]
    return Filter(
        _LOAD_NUMBER
        + _if_call(["kill"], [(_RETURN, 0, 0, _TRACE | KILL)])
        + _if_call(["tgkill"], [(_RETURN, 0, 0, _TRACE | TGKILL)])
        + _if_call(["setpgid"], [(_RETURN, 0, 0, _TRACE | SETPGID)])
        + _if_call(["timer_create"], [(_RETURN, 0, 0, _TRACE | TIMER)])
        + _if_call(["mmap"], _if_shared_memory(_if_high_half_is_zero(1, one_page + _ALLOW + _DENY)))
        + _if_call(["fchmodat"], _IGNORE)
        + _plain_children()
        + _if_call(["prctl", "memfd_create", "sendmsg", *syscalls.FOR_TRACING], _DENY)
        + _ALLOW
    )


def _if_shared_memory(verdict: Program) -> Program:
    return _if_argument(3, [_SHARED_MEMORY], verdict, mask=_SHARED_MEMORY) + _ALLOW


def _only_zero(index: int) -> Program:
    return _if_argument(index, [0], _ALLOW) + _DENY


def _if_high_half_is_zero(index: int, verdict: Program) -> Program:
    """For a size, of which the kernel reads all 64 bits. Anything else is denied."""
    return [(_LOAD, 0, 0, 20 + 8 * index), *_if_any([0], verdict), *_DENY]


def _plain_children() -> Program:
    plain = _if_argument(0, [0, signal.SIGCHLD], _ALLOW, mask=_CLONE_OUTWARDS) + _DENY
    return _if_call(["clone"], plain)


def _within_itself() -> Program:
    to_itself = _if_argument(0, [_OWN_PID], _ALLOW) + _DENY
    return (
        _LOAD_NUMBER
        + _if_call(["kill"], _if_argument(1, [signal.SIGKILL], _DENY) + to_itself)
        + _if_call(["tgkill"], _if_argument(2, [signal.SIGKILL], _DENY) + to_itself)
        + _if_call(["fchmodat"], _IGNORE)
    )


def _machine() -> tuple[int, int]:
    name = os.uname().machine
    if name not in _MACHINES or sys.maxsize < 2**32:
        raise OSError(errno.ENOSYS, f"no system call table for this Python on {name}")
    return _MACHINES[name]


def _if_call(names: list[str], verdict: Program) -> Program:
    column = _machine()[0]
    numbers = [_NUMBERS[name][column] for name in names]
    return _if_any([number for number in numbers if number is not None], verdict)


def _if_argument(index: int, values: list[int], verdict: Program, mask: int = 0) -> Program:
    # The kernel reads only the low 32 bits of each argument that is tested here.
    load = [(_LOAD, 0, 0, 16 + 8 * index)]
    return load + ([(_AND, 0, 0, mask)] if mask else []) + _if_any(values, verdict)


def _if_any(values: list[int], verdict: Program) -> Program:
    """Run `verdict`, which always returns, if the loaded word is one of `values`."""
    if not values:
        return []
    *others, last = values
    jumps = [(_IF_EQUAL, len(others) - i, 0, value) for i, value in enumerate(others)]
    return [*jumps, (_IF_EQUAL, 0, len(verdict), last), *verdict]
