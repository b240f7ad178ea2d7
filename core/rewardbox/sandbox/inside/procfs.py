"""What /proc says about other processes."""

import contextlib
import os

from rewardbox.sandbox.inside.protocol import MAX_PROCESSES


def descendants(pid: int) -> list[int]:
    """All of them, or else more than a shell may have."""
    found = children(pid)
    for child in found:
        if len(found) <= MAX_PROCESSES:
            found += children(child)
    return found


def children(pid: int) -> list[int]:
    if os.path.exists("/proc/thread-self/children"):
        found: list[int] = []
        for thread in threads(pid):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as file:
                found += map(int, file.read().split())
        return found
    # Not every kernel has that file.
    others = filter(str.isdecimal, os.listdir("/proc") if os.path.isdir("/proc") else [])
    return [int(other) for other in others if stat(f"/proc/{other}")[1:2] == [b"%d" % pid]]


def threads(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def stat(folder: str) -> list[bytes]:
    """The fields of a process's or thread's `stat`, from its state on. Empty if it has gone."""
    try:
        with open(f"{folder}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2].split()
    except OSError:
        return []
