"""Judging a program that reads standard input and prints its result."""

import atexit
import builtins
import json
import marshal
import os
import sys
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rewardbox.sandbox.judging import (
    CHANNEL,
    AnswerFailed,
    Execution,
    Failure,
    Program,
    Run,
    TaskFailed,
    clip,
    death,
    describe,
    read_failure,
    write_all,
)
from rewardbox_envs.code.judges import source
from rewardbox_envs.code.judges.checker import Checker
from rewardbox_envs.code.judges.contest_checkers import KattisRules
from rewardbox_envs.code.judges.matching import same_output
from rewardbox_envs.code.judges.verdicts import CONTACT, PASSED, trouble

_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
# Definitions, which finalizers may need, and plain data, which only costs time to free.
_LEFT_AT_EXIT = {ModuleType, FunctionType, type, type(None), int, float, str, list, set, dict}
_open = builtins.open


class StdioJudge:
    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        self._checker = Checker(self._task["checker"]) if self._task["checker"] else None
        flags = self._task["kattis_flags"]
        self._kattis_rules = None if flags is None else KattisRules.from_flags(flags)

    def __call__(self, answer: str, run: Run) -> None:
        try:
            if self._checker:
                self._checker.load(*map(bytes.decode, self._task["cases"][0]))
            run.record(CONTACT)
            self._run_cases(answer, run)
        except AnswerFailed as failed:
            run.record(failed.failure)
        except TaskFailed as failed:
            run.record(trouble(str(failed)))

    def _run_cases(self, answer: str, run: Run) -> None:
        program = self._start(answer, run)
        for stdin, expected in self._task["cases"]:
            ended = program.run(stdin)
            if ended.exit_code:
                verdict: int | Failure = self._failure(ended)
            else:
                verdict = self._check(stdin, expected, ended.output, run) or self._refusal(ended)
            run.record(verdict)
            if verdict != PASSED and self._task["stop_at_failure"]:
                return

    def _start(self, answer: str, run: Run) -> Program:
        compiled = source.compile_answer(answer, self._task)
        return run.start_program(run_program, *compiled, "/dev/std" in answer, [])

    def _failure(self, ended: Execution) -> Failure:
        return read_failure(ended.report) if ended.report else death(ended.exit_code)

    def _refusal(self, ended: Execution) -> Failure:
        return "wrong", f"it printed {clip(ended.output[:200].decode(errors='replace'), 100)!r}"

    def _check(
        self, stdin: bytes, expected: bytes, printed: bytes, run: Run
    ) -> int | Failure | None:
        """`None` means that the output is wrong."""
        if self._checker:
            given, wanted, actual = (s.decode(errors="replace") for s in (stdin, expected, printed))
            return self._checker.verdict(given, wanted, actual, run)
        return PASSED if self._is_expected(printed, expected) else None

    def _is_expected(self, printed: bytes, expected: bytes) -> bool:
        if self._kattis_rules:
            return self._kattis_rules.accepts(printed, expected)
        task = self._task
        if task["ignore_case"]:
            printed, expected = printed.lower(), expected.lower()
        if task["ignore_line_breaks"]:
            printed, expected = printed.replace(b"\n", b" "), expected.replace(b"\n", b" ")
        how = task["tolerance"], task["unordered"], task["numbers_by_value"]
        return same_output(printed, expected, *how)


def run_program(
    codes: Iterable[CodeType],
    surroundings: source.Surroundings,
    names_a_stream: bool,
    arguments: list[str],
) -> None:
    """The answer's side."""
    if arguments:
        sys.argv += arguments
    if names_a_stream:
        builtins.open = open_stream_or_file
    try:
        try:
            source.load(codes, surroundings, name="__main__")
        except SystemExit as exit:
            if exit.code not in (None, 0):
                raise
        finish_program()
    except BaseException as error:
        write_all(CHANNEL, json.dumps(describe(error)).encode())
        os._exit(1)


def open_stream_or_file(file: Any, *args: Any, **kwargs: Any) -> Any:
    """The real `/dev/stdin` leads through `/proc`, which the answer cannot see."""
    return _open(os.dup(_STREAMS[file]) if file in _STREAMS else file, *args, **kwargs)


def finish_program() -> None:
    """The parts of interpreter shutdown that a program's output depends on. The rest is slow."""
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    _flush()
    # Dropping the program's data closes the files that it left open, which flushes them.
    names = vars(sys.modules["__main__"])
    for name in list(names)[::-1]:
        if type(names.get(name)) not in _LEFT_AT_EXIT:
            del names[name]
            _flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.__stdout__):
        try:  # noqa: SIM105 - this runs in every child, where each page touched is a fault
            stream.flush()  # type: ignore[union-attr]
        except (ValueError, AttributeError):
            pass  # the program has closed or replaced it
