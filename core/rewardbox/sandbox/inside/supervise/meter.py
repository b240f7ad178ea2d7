"""The clock and the caps on one run."""

import os
import time

from rewardbox.sandbox.inside import protocol
from rewardbox.sandbox.inside.supervise import procfs, scratch
from rewardbox.sandbox.inside.supervise.assistant import Assistant
from rewardbox.sandbox.inside.supervise.clocks import cpu_seconds, ended_cpu_seconds
from rewardbox.sandbox.inside.supervise.process import LAUNCHERS, Process
from rewardbox.sandbox.inside.supervise.shell import Shell

TICK = 0.02
_LONGEST_TICK_ASLEEP, _TICKS_IN_THE_TIME_LEFT = 0.1, 10
_TICK_ON_A_DEVICE = 0.5  # a reading of so large a process is slow, and would disturb its timing
_SECONDS_TO_LOAD_A_TASK = 120.0
_PAUSE_FOR_EACH_SECOND_MEASURED, _LONGEST_PAUSE_SECONDS = 50, 2.0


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
        disk_factor: int,
        case_limit: float,
        run_limit: float,
        judge_limit: float,
    ) -> None:
        self._journal, self._folder = journal, folder
        self._disk_factor, self._disk_is_due = disk_factor, 0.0
        self._case_limit, self._run_limit = case_limit, run_limit
        self._job_bytes = self._progress = job_bytes
        self._case_seconds = self._run_seconds = self.slowest_case_seconds = 0.0
        self._judge_limit = judge_limit
        self._judge_seconds = self._judge_total = self._judge_clock = 0.0
        self._last: tuple[float, float] | None = None
        self._allowance: tuple[int, float] | None = None  # for the step after this much journal
        self.tick = TICK  # the time until the next reading

    def allow(self, seconds: float) -> None:
        """Hold the step that has just begun to this limit, and charge the run nothing for it."""
        self._allowance = os.fstat(self._journal).st_size, seconds

    def resume(self) -> None:
        """After a wait that is not the run's own."""
        self._last = None

    def breach(self, judge: Process, answer: Process | None, assistant: Assistant) -> bytes | None:
        """Take a reading of the run's processes, and say which limit they have passed."""
        pids = [judge.pid, answer.pid] if answer else [judge.pid]
        pids += assistant.pids
        judges_part = self._read_judge(judge.pid, assistant) if self._judge_limit else 0.0
        if answer and answer.role == "shell":  # its orphans become our own children
            pids = procfs.descendants(os.getpid())
            if len(pids) > protocol.MAX_PROCESSES:
                return protocol.TOO_MANY_THREADS
            ended = ended_cpu_seconds(*pids)
        elif answer and answer.role in LAUNCHERS:
            ended = ended_cpu_seconds(answer.pid)
            pids += procfs.children(answer.pid)
        elif answer and answer.role == "device":  # it waits for assemblers and compilers
            family = procfs.descendants(answer.pid)
            ended = ended_cpu_seconds(answer.pid, *family)
            pids += family
        else:
            ended = ended_cpu_seconds()
        before = cpu_seconds(pids)
        threads = [(pid, thread) for pid in reversed(pids) for thread in procfs.threads(pid)]
        has_too_many = len(threads) > protocol.MAX_THREADS
        # A shell's thread that is stopped for tracing is waiting for us.
        is_traced = isinstance(answer, Shell) and not answer.has_stopped_threads
        is_awake = has_too_many or _is_any_in(threads, b"Rt" if is_traced else b"R")
        after, now = cpu_seconds(pids), time.monotonic()
        last_cpu, last_time = self._last or (ended + after, now)
        cpu = max(ended + after, last_cpu)  # a process that ends during a reading is missed by it
        self._last = cpu, now
        # The judge's own work is free. So is as much again in the same tick, since a value that
        # crosses between the two costs the answer's side about what it costs the judge's.
        spent = max(cpu - last_cpu - 2 * judges_part, 0.0)
        # If the CPU clock moved, the two processes were handing over while their states were read.
        is_asleep = not is_awake and after == before
        if is_asleep:
            slept = min(now - last_time, self.tick + TICK)
            if assistant.process and self._judge_limit:  # a checker, for which the judge waits
                judges_part = max(judges_part, slept)
            spent = max(spent, slept - 2 * judges_part)

        progress = os.fstat(self._journal).st_size
        if progress == self._progress:
            self._case_seconds += spent
            self._judge_seconds += judges_part
        else:
            self._case_seconds = self._judge_seconds = 0.0
        self._progress, self.tick = progress, TICK
        if progress == self._job_bytes:
            loading = self._case_seconds + self._judge_seconds
            return protocol.TIMEOUT if loading > _SECONDS_TO_LOAD_A_TASK else None
        self._judge_total += judges_part
        if self._judge_seconds > self._judge_limit:
            return protocol.TIMEOUT
        if self._judge_total > self._judge_limit + self._run_limit:
            return protocol.TIMEOUT
        if self._allowance and self._allowance[0] == progress:
            case_limit = self._allowance[1]
        else:
            case_limit = self._case_limit
            self._run_seconds += spent
            self.slowest_case_seconds = max(self.slowest_case_seconds, self._case_seconds)
        if self._case_seconds > case_limit or self._run_seconds > self._run_limit:
            return protocol.TIMEOUT
        if has_too_many:
            return protocol.TOO_MANY_THREADS
        if answer and answer.role == "device":
            self.tick = _TICK_ON_A_DEVICE
            pids = []  # they run no answer's Python, so they hide no deleted files
        elif is_asleep and after:  # without clocks, every run seems to be asleep
            self.tick = self._tick_for_a_sleeper()
        return protocol.DISK_FULL if self._is_overfull(pids) else None

    def _tick_for_a_sleeper(self) -> float:
        """Readings are all that a sleeper costs, so they are fewer while its limits are far off."""
        left = min(self._case_limit - self._case_seconds, self._run_limit - self._run_seconds)
        return max(TICK, min(left / _TICKS_IN_THE_TIME_LEFT, _LONGEST_TICK_ASLEEP))

    def _is_overfull(self, pids: list[int]) -> bool:
        began = time.monotonic()
        if began < self._disk_is_due:
            return False
        is_overfull = scratch.is_overfull(self._folder, pids, self._disk_factor)
        if self._disk_factor > 1:  # a large folder takes longer than a tick to measure
            pause = _PAUSE_FOR_EACH_SECOND_MEASURED * (time.monotonic() - began)
            self._disk_is_due = began + min(pause, _LONGEST_PAUSE_SECONDS)
        return is_overfull

    def _read_judge(self, pid: int, assistant: Assistant) -> float:
        """The CPU time of the judge and its assistant since the last reading."""
        before = self._judge_clock
        self._judge_clock = max(cpu_seconds([pid]) + assistant.cpu_seconds(), before)
        return self._judge_clock - before if self._last else 0.0


def _is_any_in(threads: list[tuple[int, str]], states: bytes) -> bool:
    """It stops at the first, since a runtime such as Java's has many threads that only sleep."""
    found = (procfs.stat(f"/proc/{pid}/task/{thread}") for pid, thread in threads)
    return any(fields and fields[0] in states for fields in found)
