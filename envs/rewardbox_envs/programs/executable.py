"""Judging a program on its input, where it or its checker has been compiled."""

import re
from typing import Any

from rewardbox.sandbox.judging import Command, Execution, Failure, Run, clip, death
from rewardbox_envs.programs.contest_checkers import CompiledChecker
from rewardbox_envs.programs.judge import StdioJudge, Verdict, Ways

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


class ExecutableJudge(StdioJudge):
    """Its program is a pair: Python's text or a command, and the checker's command or `None`."""

    _command: Command | None = None
    _compiled_checker: CompiledChecker | None = None

    def _ways_to_run(self, answer: Any, order: list[int], run: Run) -> Ways:
        program, checker = answer
        if checker:
            self._compiled_checker = CompiledChecker(Command(*checker), *self._task["contest"])
        if isinstance(program, str):
            self._command = None
            return super()._ways_to_run(program, order, run)
        command = self._command = Command(*program)
        return lambda: run.start_executable(command), None

    def _failure(self, ended: Execution) -> Failure:
        if not self._command:
            return super()._failure(ended)
        # A stack trace may be long, and the fault is named at its start.
        errors = ended.report[:_LAST_BYTES] + b"\n" + ended.report[-_LAST_BYTES:]
        if _OUT_OF_MEMORY.search(errors):
            return "memory", "it ran out of memory"
        status, message = death(ended.exit_code)
        said = _FAULT.search(errors)
        line = said[0] if said else errors.strip().rpartition(b"\n")[2]
        return status, f"{message}: {clip(line.decode(errors='replace').strip())}".rstrip(": ")

    def _refusal(self, ended: Execution) -> Failure:
        """Java exits with 0 even if the thread that does the work has crashed."""
        has_crashed = self._command and ended.report.startswith(b"Exception in thread")
        return self._failure(ended) if has_crashed else super()._refusal(ended)

    def _check(self, stdin: bytes, expected: bytes, printed: bytes, run: Run) -> Verdict | None:
        if self._compiled_checker:
            return self._compiled_checker.verdict(stdin, expected, printed, run)
        return super()._check(stdin, expected, printed, run)
