"""One budget of cores for all the scoring processes of a user on a machine."""

import contextlib
import hashlib
import math
import os
import stat
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

_BUSY_SECONDS = 1.0


class CoreShare(NamedTuple):
    run: int  # workers that may run now: the cores, split among the processes that are scoring
    keep: int  # workers that may stay idle: the cores, split among all that have a pool


def usable_cores(root: Path = Path("/")) -> int:
    """The cores that affinity and the cgroup CPU quota leave to this process."""
    return max(1, min([len(_affinity()), *map(math.ceil, _quotas(root))]))


def _affinity() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(os.getpid()))
    return list(range(os.cpu_count() or 1))


def _quotas(root: Path) -> list[float]:
    """The quota, in cores, of each cgroup from ours up to the top, in version 1 or 2."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    quotas = []
    for _, controllers, path in (line.split(":", 2) for line in memberships):
        if controllers and "cpu" not in controllers.split(","):
            continue
        top = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        own = Path(path.lstrip("/"))
        for group in [own, *own.parents]:
            with contextlib.suppress(OSError, ValueError):
                quota, period = " ".join((top / group / name).read_text() for name in files).split()
                if int(quota) > 0:
                    quotas.append(int(quota) / int(period))
    return quotas


class CoreBudget:
    """Splits the cores among processes, each of which touches a file while it has work.

    No lock is held, so a process that dies or hangs takes nothing from the others.
    """

    def __init__(self) -> None:
        self._cores = usable_cores()
        # Processes that are pinned to different cores do not compete.
        scope = hashlib.sha256(repr((os.uname().nodename, _affinity())).encode()).hexdigest()[:12]
        self._folder = Path(tempfile.gettempdir(), f"rewardbox.cores.{os.geteuid()}.{scope}")

    def share(self, *, busy: bool) -> CoreShare:
        """Say whether this process has work, and learn its part of the machine."""
        try:
            others = self._seconds_since_others_worked(busy)
        except OSError:
            others = []
        working = 1 + sum(seconds < _BUSY_SECONDS for seconds in others)
        return CoreShare(
            math.ceil(self._cores / working), math.ceil(self._cores / (1 + len(others)))
        )

    def leave(self) -> None:
        with contextlib.suppress(OSError):
            (self._folder / str(os.getpid())).unlink()
            self._folder.rmdir()

    def _seconds_since_others_worked(self, busy: bool) -> list[float]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        status = self._folder.lstat()
        if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
            return []  # another user planted it
        own = self._folder / str(os.getpid())
        if busy:
            own.touch()
        ages = []
        for member in self._folder.iterdir():
            if member != own and member.name.isdecimal():
                try:
                    os.kill(int(member.name), 0)
                    ages.append(time.time() - member.stat().st_mtime)
                except OSError:
                    member.unlink(missing_ok=True)
        return ages
