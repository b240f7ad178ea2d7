"""Judging a program on its input, where it or its checker has been compiled."""

import marshal
import re

from rewardbox.sandbox.judging import Command, Execution, Failure, Program, Run, clip, death
from rewardbox_envs.code.judges.contest_checkers import CompiledChecker
from rewardbox_envs.code.judges.stdio import StdioJudge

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
    """Its answer is a pair: Python's text or a command, and the checker's command or `None`."""

    _command: Command | None = None
    _compiled_checker: CompiledChecker | None = None

    def __call__(self, answer: str | bytes, run: Run) -> None:
        assert isinstance(answer, bytes)
        program, checker = marshal.loads(answer)
        self._command = None if isinstance(program, str) else Command(*program)
        if checker:
            self._compiled_checker = CompiledChecker(Command(*checker), *self._task["contest"])
        super().__call__("" if self._command else program, run)

    def _start(self, answer: str, run: Run) -> Program:
        return run.start_executable(self._command) if self._command else super()._start(answer, run)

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

    def _check(
        self, stdin: bytes, expected: bytes, printed: bytes, run: Run
    ) -> int | Failure | None:
        if self._compiled_checker:
            return self._compiled_checker.verdict(stdin, expected, printed, run)
        return super()._check(stdin, expected, printed, run)
