"""What /proc says about other processes."""

import contextlib
import os
from collections.abc import Callable

from rewardbox.sandbox.inside.protocol import MAX_PROCESSES


def descendants(pid: int) -> list[int]:
    """All of them, or else more than a shell may have."""
    children_of = _way_to_children()
    found = children_of(pid)
    for child in found:
        if len(found) <= MAX_PROCESSES:
            found += children_of(child)
    return found


def children(pid: int) -> list[int]:
    return _way_to_children()(pid)


def _way_to_children() -> Callable[[int], list[int]]:
    if os.path.exists("/proc/thread-self/children"):
        return _listed_children
    # Not every kernel has that file. Reading every process is slow, so it is done once.
    everyone = filter(str.isdecimal, os.listdir("/proc") if os.path.isdir("/proc") else [])
    parents = {int(other): stat(f"/proc/{other}")[1:2] for other in everyone}
    return lambda pid: [other for other, parent in parents.items() if parent == [b"%d" % pid]]


def _listed_children(pid: int) -> list[int]:
    found: list[int] = []
    for thread in threads(pid):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as file:
            found += map(int, file.read().split())
    return found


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
