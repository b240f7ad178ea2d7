"""Starting a program for a case, and reading how it failed. Python and commands differ in both."""

import re

from rewardbox.sandbox.judging import (
    Command,
    Execution,
    Failure,
    Launcher,
    Run,
    clip,
    death,
    read_failure,
)
from rewardbox_envs.programs.judging.reruns import Reruns, start_reruns
from rewardbox_envs.programs.settings import ProgramSettings
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.judging.as_main import run_program

# A runtime that keeps its own heap meets the limit before the kernel sees it. This names the
# status, and the score is that of any other crash.
_OUT_OF_MEMORY = re.compile(
    rb"OutOfMemoryError|bad_alloc|heap out of memory|out of memory|memory allocation of"
)
# The line on which each runtime names a fault. Rust puts its message on the next.
_FAULT = re.compile(
    rb"^(?:Exception in thread.*|\w*Error\b.*|  what\(\).*|panic: .*)"
    rb"|panicked at .*\n?.*|Assertion .*",
    re.M,
)
_LAST_BYTES = 8000


class PythonRunner:
    def __init__(self, text: str, settings: ProgramSettings) -> None:
        self._settings = settings
        self._arguments = *loading.compile_answer(text, settings.answer), "/dev/std" in text

    def start_reruns(self, order: list[int], run: Run) -> Reruns | None:
        inputs = {case: self._settings.cases[case][0] for case in order}
        return start_reruns(run, *self._arguments, inputs, self._settings.rerun_seconds)

    def start(self, run: Run) -> Launcher:
        return run.start_program(run_program, *self._arguments, [])

    def has_crashed_unseen(self, ended: Execution) -> bool:
        return False

    def failure(self, ended: Execution) -> Failure:
        return read_failure(ended.report) if ended.report else death(ended.exit_code)


class CommandRunner:
    def __init__(self, command: Command) -> None:
        self._command = command

    def start_reruns(self, order: list[int], run: Run) -> None:
        return None

    def start(self, run: Run) -> Launcher:
        return run.start_executable(self._command)

    def has_crashed_unseen(self, ended: Execution) -> bool:
        """Java exits with 0 even if the thread that does the work has crashed."""
        return ended.report.startswith(b"Exception in thread")

    def failure(self, ended: Execution) -> Failure:
        # A stack trace may be long, and the fault is named at its start.
        errors = ended.report[:_LAST_BYTES] + b"\n" + ended.report[-_LAST_BYTES:]
        if _OUT_OF_MEMORY.search(errors):
            return "memory", "it ran out of memory"
        status, message = death(ended.exit_code)
        said = _FAULT.search(errors)
        line = said[0] if said else errors.strip().rpartition(b"\n")[2]
        return status, f"{message}: {clip(line.decode(errors='replace').strip())}".rstrip(": ")
