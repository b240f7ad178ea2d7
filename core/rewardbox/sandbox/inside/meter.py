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
        self,
        journal: int,
        job_bytes: int,
        folder: str,
        case_limit: float,
        run_limit: float,
        judge_limit: float,
    ) -> None:
        self._journal, self._folder = journal, folder
        self._case_limit, self._run_limit = case_limit, run_limit
        self._job_bytes = self._progress = job_bytes
        self._case_seconds = self._run_seconds = self.slowest_case_seconds = 0.0
        self._judge_limit = judge_limit
        self._judge_seconds = self._judge_total = self._judge_clock = 0.0
        self._last: tuple[float, float] | None = None

    def breach(self, pids: list[int], launcher: int | None, has_shell: bool) -> bytes | None:
        """Take a reading of the run's processes, and say which limit they have passed.

        The judge is the first of `pids`.
        """
        judges_part = self._read_judge(pids[0]) if self._judge_limit else 0.0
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
        # The judge's own work is free. So is as much again in the same tick, since a value that
        # crosses between the two costs the answer's side about what it costs the judge's.
        spent = max(cpu - last_cpu - 2 * judges_part, 0.0)
        # If the CPU clock moved, the two processes were handing over while their states were read.
        if b"R" not in states and after == before:
            spent = max(spent, min(now - last_time, 2 * TICK) - 2 * judges_part)

        progress = os.fstat(self._journal).st_size
        if progress == self._progress:
            self._case_seconds += spent
            self._judge_seconds += judges_part
        else:
            self._case_seconds = self._judge_seconds = 0.0
        self._progress = progress
        if progress == self._job_bytes:
            loading = self._case_seconds + self._judge_seconds
            return protocol.TIMEOUT if loading > _SECONDS_TO_LOAD_A_TASK else None
        self._judge_total += judges_part
        if self._judge_seconds > self._judge_limit:
            return protocol.TIMEOUT
        if self._judge_total > self._judge_limit + self._run_limit:
            return protocol.TIMEOUT
        self._run_seconds += spent
        self.slowest_case_seconds = max(self.slowest_case_seconds, self._case_seconds)
        if self._case_seconds > self._case_limit or self._run_seconds > self._run_limit:
            return protocol.TIMEOUT
        if len(states) > protocol.MAX_THREADS:
            return protocol.TOO_MANY_THREADS
        return protocol.DISK_FULL if scratch.is_overfull(self._folder, pids) else None

    def _read_judge(self, pid: int) -> float:
        """The judge's CPU time since the last reading."""
        before, self._judge_clock = self._judge_clock, _cpu_seconds([pid])
        return max(self._judge_clock - before, 0.0) if self._last else 0.0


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
