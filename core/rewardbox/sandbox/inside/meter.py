"""The clock and the caps on one run."""

import contextlib
import os
import resource
import sys
import time

from rewardbox.sandbox.inside import protocol, scratch

TICK = 0.02
_SECONDS_TO_LOAD_A_TASK = 120.0


class Meter:
    """Charges a run for its CPU time and its sleep, and not for waiting for a core.

    It is read on a timer, so a run that ends within one tick costs nothing to watch. A judge
    marks the end of a case by adding to the journal, which restarts the clock for a case.
    """

    def __init__(
        self, journal: int, job_bytes: int, folder: str, case_limit: float, run_limit: float
    ) -> None:
        self._journal, self._folder = journal, folder
        self._case_limit, self._run_limit = case_limit, run_limit
        self._job_bytes = self._progress = job_bytes
        self._case_seconds = self._run_seconds = self.slowest_case_seconds = 0.0
        self._last: tuple[float, float] | None = None

    def breach(self, pids: list[int], launcher: int | None, has_shell: bool) -> bytes | None:
        """Take a reading of the run's processes, and say which limit they have passed."""
        if has_shell:  # its orphans become our own children
            pids = _descendants(os.getpid())
            if len(pids) > protocol.MAX_PROCESSES:
                return protocol.TOO_MANY_THREADS
            ended = ended_cpu_seconds(*pids)
        elif launcher:
            ended = ended_cpu_seconds(launcher)
            pids = pids + _children(launcher)
        else:
            ended = ended_cpu_seconds()
        before = _cpu_seconds(pids)
        states = [state for pid in pids for state in _thread_states(pid)]
        after, now = _cpu_seconds(pids), time.monotonic()
        last_cpu, last_time = self._last or (ended + after, now)
        cpu = max(ended + after, last_cpu)  # a process that ends during a reading is missed by it
        self._last = cpu, now
        spent = cpu - last_cpu
        # If the CPU clock moved, the two processes were handing over while their states were read.
        if b"R" not in states and after == before:
            spent = max(spent, min(now - last_time, 2 * TICK))

        progress = os.fstat(self._journal).st_size
        self._case_seconds = self._case_seconds + spent if progress == self._progress else 0.0
        self._progress = progress
        if progress == self._job_bytes:
            return protocol.TIMEOUT if self._case_seconds > _SECONDS_TO_LOAD_A_TASK else None
        self._run_seconds += spent
        self.slowest_case_seconds = max(self.slowest_case_seconds, self._case_seconds)
        if self._case_seconds > self._case_limit or self._run_seconds > self._run_limit:
            return protocol.TIMEOUT
        if len(states) > protocol.MAX_THREADS:
            return protocol.TOO_MANY_THREADS
        return protocol.DISK_FULL if scratch.is_overfull(self._folder, pids) else None


def ended_cpu_seconds(*forkers: int) -> float:
    """Of the children that this process, and those named, have waited for."""
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = sum(int(n) for pid in forkers for n in _stat(f"/proc/{pid}")[13:15])  # cutime, cstime
    return reaped.ru_utime + reaped.ru_stime + ticks / os.sysconf("SC_CLK_TCK")


def _descendants(pid: int) -> list[int]:
    found = _children(pid)
    for child in found:
        if len(found) <= protocol.MAX_PROCESSES:
            found += _children(child)
    return found


def _children(pid: int) -> list[int]:
    if os.path.exists("/proc/thread-self/children"):
        found: list[int] = []
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as f:
                    found += map(int, f.read().split())
        return found
    # Not every kernel has that file.
    others = filter(str.isdecimal, os.listdir("/proc") if os.path.isdir("/proc") else [])
    return [int(other) for other in others if _stat(f"/proc/{other}")[1:2] == [b"%d" % pid]]


def _cpu_seconds(pids: list[int]) -> float:
    total = 0.0
    if sys.platform != "linux":  # it shows neither clocks nor states, so the wall clock is charged
        return total
    for pid in pids:
        with contextlib.suppress(OSError):
            total += time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid(3) builds it
    return total


def _thread_states(pid: int) -> list[bytes]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    if len(threads) > protocol.MAX_THREADS:
        return [b"R"] * len(threads)
    return [state for thread in threads for state in _stat(f"/proc/{pid}/task/{thread}")[:1]]


def _stat(folder: str) -> list[bytes]:
    """The fields of a process's or thread's `stat`, from its state on. None if it has gone."""
    try:
        with open(f"{folder}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2].split()
    except OSError:
        return []
