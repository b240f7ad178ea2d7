"""The CPU time of other processes."""

import contextlib
import os
import resource
import sys
import time

from rewardbox.sandbox.inside.supervise import procfs


def cpu_seconds(pids: list[int]) -> float:
    """Of processes that are running."""
    total = 0.0
    if sys.platform != "linux":  # it shows neither clocks nor states, so the wall clock is charged
        return total
    for pid in pids:
        with contextlib.suppress(OSError):
            total += time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid(3) builds it
    return total


def ended_cpu_seconds(*forkers: int) -> float:
    """Of the children that this process, and those named, have waited for."""
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    # These two fields are cutime and cstime.
    ticks = sum(int(n) for pid in forkers for n in procfs.stat(f"/proc/{pid}")[13:15])
    return reaped.ru_utime + reaped.ru_stime + ticks / os.sysconf("SC_CLK_TCK")
