"""Measuring and emptying a folder that hostile code has written to."""

import contextlib
import os

from rewardbox.sandbox.inside.protocol import MAX_DISK_BYTES, MAX_DISK_ENTRIES, MAX_FILE_BYTES


def empty(folder: str) -> None:
    """Remove all that `folder` holds, however deep it goes and whatever its modes."""
    while os.listdir(folder):
        for path in _unlink_files(folder):
            # Moving subfolders up keeps every path short, and needs no recursion.
            for nested in _unlink_files(path):
                os.rename(nested, os.path.join(folder, os.urandom(8).hex()))
            os.rmdir(path)


def _unlink_files(folder: str) -> list[str]:
    """Remove everything but subfolders, and return those, opened up."""
    subfolders = []
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            # `dir_fd` selects fchmodat, the one form of chmod that works in the parent.
            os.chmod(entry.path, 0o700, dir_fd=0)
            subfolders.append(entry.path)
        else:
            os.unlink(entry.path)
    return subfolders


def is_overfull(folder: str, pids: list[int], factor: int = 1) -> bool:
    """Whether `folder`, with the deleted files that `pids` still hold, is past the disk limits."""
    size, entries = sum(_deleted_bytes(folder, pid) for pid in pids), 0
    pending = [folder]
    while pending and size <= factor * MAX_DISK_BYTES:
        try:
            for entry in os.scandir(pending.pop()):
                entries += 1
                if entries > factor * MAX_DISK_ENTRIES:
                    return True
                size += entry.stat(follow_symlinks=False).st_blocks * 512
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True  # a folder that cannot be measured could hide anything
    return size > factor * MAX_DISK_BYTES


def _deleted_bytes(folder: str, pid: int) -> int:
    sizes = {}
    with contextlib.suppress(OSError):
        with open(f"/proc/{pid}/maps", "rb") as maps:
            for line in maps:
                if line.endswith(b"(deleted)\n") and os.fsencode(folder) in line:
                    sizes[int(line.split()[4])] = MAX_FILE_BYTES  # a mapping hides the real size
        for entry in os.scandir(f"/proc/{pid}/fd"):
            if folder in os.readlink(entry.path) and not (status := entry.stat()).st_nlink:
                sizes[status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())
