"""Whether the machine is short of disk, descriptors or processes.

An answer can print any error, so only the machine is asked, after the answer's files and threads
have gone. It is short if it has less than ordinary work needs. With more than that, an answer that
uses up the rest has failed by its own doing.
"""

import contextlib
import errno
import functools
import math
import os
import resource
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from rewardbox.errors import SandboxError
from rewardbox.once import PerProcess
from rewardbox.sandbox.warm_parent import await_clean_up


class Room(NamedTuple):
    """What is free."""

    disk_mb: float
    disk_entries: float
    processes: float


_LEAST = Room(disk_mb=8, disk_entries=64, processes=32)
_AMPLE = Room(disk_mb=1024, disk_entries=40_000, processes=512)  # more is no better
_NOISE = Room(disk_mb=2, disk_entries=32, processes=8)
_LEAST_DESCRIPTORS = 128
_REST_FACTOR = 100  # trying the machine holds the caller's GIL


class Control:
    """Known-good work, whose failure shows that an answer's failure may be ours.

    A pass stands for `rest_factor` times as long as it took, unless the machine's room shrinks.
    """

    def __init__(self, rest_factor: float = 25) -> None:
        self._lock, self._rest_factor = threading.Lock(), rest_factor
        self._enough, self._stands_until = _AMPLE, 0.0

    def require(self, work: Callable[[], None]) -> None:
        """`work` raises if it fails."""
        with self._lock:
            room, started = _room(), monotonic()
            levels = zip(room, self._enough, _NOISE, strict=True)
            has_shrunk = any(now < enough - noise for now, enough, noise in levels)
            if has_shrunk or started >= self._stands_until:
                self._stands_until = 0.0
                work()
                self._enough = Room(*map(min, room, self._enough))
                self._stands_until = monotonic() + self._rest_factor * (monotonic() - started)


class Machine:
    """What this process has seen of the machine. Times are those of `time.monotonic`."""

    def __init__(self) -> None:
        self._control = Control(_REST_FACTOR)
        self._short_at = self._sound_at = -math.inf

    def check(self, unless_since: float = math.inf) -> None:
        """Raise `SandboxError` if it is short, unless it has been found sound since that time."""
        if self._sound_at > unless_since:
            return
        started = monotonic()
        try:
            if _lacks_disk():
                await_clean_up()
                if _lacks_disk():
                    raise _full_disk()
            if 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[1] < _LEAST_DESCRIPTORS:
                raise SandboxError("the limit on open files is too low: raise `ulimit -n`")
            self._control.require(_use_disk_and_processes)
        except (SandboxError, OSError):
            self._short_at = monotonic()
            raise
        self._sound_at = started

    def glance(self) -> None:
        """Note a shortage that may be over by the time that a run ends."""
        with contextlib.suppress(OSError):
            if _lacks_disk() or _processes_in_cgroups() < _NOISE.processes:
                self._short_at = monotonic()

    def was_short_since(self, time: float) -> bool:
        return self._short_at >= time


machine = PerProcess(Machine)


def check_machine() -> None:
    """Raise `SandboxError` or `OSError` if the machine is short of something."""
    machine().check()


def _room() -> Room:
    processes = _processes_in_cgroups()
    if (limit := resource.getrlimit(resource.RLIMIT_NPROC)[0]) >= 0:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            # This counts other users' threads too, so it only says when to try for real.
            threads = _read("/proc/loadavg").split()[3].partition(b"/")[2]
            processes = min(processes, limit - int(threads))
    return Room(*_disk(), processes)


def _disk() -> tuple[float, float]:
    """Some file systems have no count of blocks, or none of entries."""
    disk = os.statvfs(tempfile.gettempdir())
    megabytes = disk.f_bavail * disk.f_frsize / 2**20 if disk.f_blocks else math.inf
    return megabytes, disk.f_favail if disk.f_files else math.inf


def _lacks_disk() -> bool:
    megabytes, entries = _disk()
    return megabytes < _LEAST.disk_mb or entries < _LEAST.disk_entries


def _full_disk() -> SandboxError:
    return SandboxError(f"the disk of {tempfile.gettempdir()} is full: free some, or set TMPDIR")


def _processes_in_cgroups() -> float:
    spare = math.inf
    for group in _cgroups():
        with contextlib.suppress(FileNotFoundError, ValueError):  # its limit may be "max"
            spare = min(
                spare, int(_read(f"{group}/pids.max")) - int(_read(f"{group}/pids.current"))
            )
    return spare


@functools.cache
def _cgroups() -> list[Path]:
    """Those that can limit this process's threads, in version 1 or 2."""
    groups = []
    with contextlib.suppress(FileNotFoundError, PermissionError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers in ("", "pids"):
                own = Path(path.lstrip("/"))
                found = (Path("/sys/fs/cgroup", controllers, up) for up in [own, *own.parents])
                groups += [group for group in found if (group / "pids.max").exists()]
    return groups


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(100)


def _use_disk_and_processes() -> None:
    """A quota, or a limit that is set outside a container, shows only in this way."""
    await_clean_up()
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(1 << 20))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _full_disk() from None
        raise
    done = threading.Event()
    threads: list[threading.Thread] = []
    try:
        while len(threads) < _LEAST.processes:
            (thread := threading.Thread(target=done.wait, daemon=True)).start()
            threads.append(thread)
    except RuntimeError:
        advice = "raise `ulimit -u`, or the cgroup's pids.max"
        raise SandboxError(f"the machine is out of processes: {advice}") from None
    finally:
        done.set()
        for thread in threads:
            thread.join()
