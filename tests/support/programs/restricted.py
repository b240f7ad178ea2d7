"""Run a command as on a stricter machine: `restricted.py RESTRICTION,... COMMAND...`."""

import ctypes
import errno
import fcntl
import os
import select
import struct
import sys
from pathlib import Path

NOBODY = 65534
CANNOT_ARRANGE = 77
IS_X86 = os.uname().machine == "x86_64"
DENIALS = {
    "no-landlock": (444, errno.ENOSYS),  # landlock_create_ruleset
    "no-namespaces": (272 if IS_X86 else 97, errno.EPERM),  # unshare
}

libc = ctypes.CDLL(None, use_errno=True)


def load(steps, flags=0):
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    assert libc.prctl(38, 1, 0, 0, 0) == 0
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    return libc.syscall(317 if IS_X86 else 277, 1, flags, program)


def deny(number, error):
    steps = [
        (0x20, 0, 0, 0),
        (0x15, 0, 1, number),
        (6, 0, 0, 0x50000 | error),
        (6, 0, 0, 0x7FFF0000),
    ]
    assert load(steps) == 0


def deny_remounts():
    """As a security module may, which lets a root be built and then not made read-only."""
    steps = [
        (0x20, 0, 0, 0),
        (0x15, 0, 3, 165 if IS_X86 else 40),
        (0x20, 0, 0, 40),  # its flags
        (0x45, 0, 1, 0x20),
        (6, 0, 0, 0x50000 | errno.EPERM),
        (6, 0, 0, 0x7FFF0000),
    ]
    assert load(steps) == 0


def hold_landlock_to(version):
    """Answer the question for Landlock's version from a process of ours, as an old kernel would.

    A ruleset that handles only that version's rights is enforced as such a kernel enforces it.
    """
    steps = [
        (0x20, 0, 0, 0),
        (0x15, 0, 3, 444),
        (0x20, 0, 0, 32),  # its flags
        (0x15, 0, 1, 1),
        (6, 0, 0, 0x7FC00000),  # ask the listener
        (6, 0, 0, 0x7FFF0000),
    ]
    listener = load(steps, flags=8)
    if listener < 0:
        sys.exit(CANNOT_ARRANGE)
    if not (command := os.fork()):
        os.close(listener)
        return
    while not (ended := os.waitpid(command, os.WNOHANG))[0]:
        if select.select([listener], [], [], 0.05)[0]:
            question = bytearray(80)
            fcntl.ioctl(listener, 0xC0502100, question)
            fcntl.ioctl(listener, 0xC0182101, question[:8] + struct.pack("qii", version, 0, 0))
    sys.exit(os.waitstatus_to_exitcode(ended[1]))


def open_the_way_to(paths):
    """Python may live in root's private home. Show just `paths` there, in our own namespace."""
    closed = {p for path in paths for p in path.parents if not p.stat().st_mode & 1}
    closed |= {path for path in paths if not path.stat().st_mode & 1}
    if not closed:
        return
    if libc.unshare(0x20000) or libc.mount(None, b"/", None, 0x44000, None):
        sys.exit(CANNOT_ARRANGE)
    needed = [
        inner
        for path in paths
        for inner in (path.iterdir() if path in closed else [path])
        if closed & set(inner.parents)
    ]
    held = {path: (os.open(path, os.O_PATH), path.is_dir()) for path in sorted(needed)}
    for folder in sorted(closed):
        if folder.exists():
            assert libc.mount(b"tmpfs", bytes(folder), b"tmpfs", 0, b"mode=755") == 0
    for path, (descriptor, is_folder) in held.items():
        (path if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch()
        assert libc.mount(b"/proc/self/fd/%d" % descriptor, bytes(path), None, 0x5000, None) == 0
    os.chdir(os.getcwd())


def main():
    restrictions, command = sys.argv[1].split(","), sys.argv[2:]
    if "ordinary-user" in restrictions and os.geteuid() == 0:
        os.umask(0o022)
        project = Path(__file__).resolve().parents[3]
        others = filter(None, os.environ.get("ALSO_OPEN", "").split(":"))
        open_the_way_to(
            [Path(p).resolve() for p in (sys.base_prefix, sys.prefix, project, *others)]
        )
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        os.environ |= {"HOME": "/nonexistent", "USER": "nobody", "LOGNAME": "nobody"}
    for name in DENIALS.keys() & restrictions:
        deny(*DENIALS[name])
    if "no-remounts" in restrictions:
        deny_remounts()
    for version in (1, 2):
        if f"landlock-{version}" in restrictions:
            hold_landlock_to(version)
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
