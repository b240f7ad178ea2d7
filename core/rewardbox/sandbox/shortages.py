"""Telling when an answer failed because the machine was short of something.

An answer can print any error, so each is believed only if the owner finds the shortage too.
"""

import os
import re
import resource
import threading
import time

from rewardbox.sandbox.inside.protocol import MAX_DISK_BYTES, MAX_DISK_ENTRIES, MAX_OPEN_FILES

_SYMPTOMS = re.compile(
    rb"(?P<disk>No space left on|Disk quota exceeded|No usable temporary dir|disk is full)"
    rb"|(?P<descriptors>Too many open files)"
    rb"|(?P<processes>can't start new thread|Resource temporarily unavailable)"
)
_SPARE_THREADS = 32
_CLEAN_UP_SECONDS = 2.0


def shortage_behind(journal: bytes, folder: str) -> str | None:
    """What the machine lacks, if a run's records complain of it. `folder` is its parent's."""
    symptoms = {match.lastgroup for match in _SYMPTOMS.finditer(journal)}
    if "disk" in symptoms and _lacks_disk(folder):
        return f"the disk of {os.path.dirname(folder)} is full: free some, or set TMPDIR"
    if "descriptors" in symptoms and resource.getrlimit(resource.RLIMIT_NOFILE)[1] < MAX_OPEN_FILES:
        return f"the limit on open files is under {MAX_OPEN_FILES}: raise `ulimit -n`"
    if "processes" in symptoms and _lacks_processes():
        return "the machine is out of processes: raise `ulimit -u`, or the cgroup's pids.max"
    return None


def _lacks_disk(folder: str) -> bool:
    """Whether there is less room than an answer is promised, once its own files have gone."""
    deadline = time.monotonic() + _CLEAN_UP_SECONDS
    while os.listdir(os.path.join(folder, "scratch")) and time.monotonic() < deadline:
        time.sleep(0.01)
    try:
        with open(os.path.join(folder, "probe"), "wb") as probe:  # a quota shows only in this way
            probe.write(bytes(1 << 20))
    except OSError:
        return True
    disk = os.statvfs(folder)
    lacks_entries = disk.f_files and disk.f_favail < MAX_DISK_ENTRIES
    return bool(lacks_entries) or disk.f_bavail * disk.f_frsize < MAX_DISK_BYTES


def _lacks_processes() -> bool:
    done = threading.Event()
    try:
        for _ in range(_SPARE_THREADS):
            threading.Thread(target=done.wait, daemon=True).start()
    except RuntimeError:
        return True
    finally:
        done.set()
    return False
