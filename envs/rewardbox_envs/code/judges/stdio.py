"""Judging a program that reads standard input and prints its result."""

import atexit
import builtins
import json
import marshal
import math
import os
import re
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rewardbox.sandbox.inside.judge import Run
from rewardbox.sandbox.inside.protocol import CHANNEL, write_all
from rewardbox_envs.code.judges import source
from rewardbox_envs.code.judges.verdicts import (
    CONTACT,
    PASSED,
    AnswerFailed,
    Failure,
    clip,
    death,
    describe,
    read_failure,
)

_TOLERANCE = 1e-6
_NUMBER = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_LINE = re.compile(rb"\S[^\n]*")
_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
# Definitions, which finalizers may need, and plain data, which only costs time to free.
_LEFT_AT_EXIT = {ModuleType, FunctionType, type, type(None), int, float, str, list, set, dict}
_open = builtins.open


class StdioJudge:
    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)

    def __call__(self, answer: str, run: Run) -> None:
        run.record(CONTACT)
        try:
            codes = source.compile_answer(answer, self._task)
        except AnswerFailed as failed:
            run.record(failed.failure)
            return
        program = run.start_program(run_program, codes, "/dev/std" in answer)
        for stdin, expected in self._task["cases"]:
            exit_code, printed, report = program.run(stdin)
            verdict: int | Failure = PASSED
            if exit_code:
                verdict = read_failure(report) if report else death(exit_code)
            elif not same_output(printed, expected):
                verdict = (
                    "wrong",
                    f"it printed {clip(printed[:200].decode(errors='replace'), 100)!r}",
                )
            run.record(verdict)
            if verdict != PASSED and self._task["stop_at_failure"]:
                return


def same_output(actual: bytes, expected: bytes) -> bool:
    """Compare word by word within lines, ignoring spacing and blank lines."""
    if actual.rstrip() == expected.rstrip():
        return True
    # The output may be huge, so no more of it is split than the expected text calls for.
    lines = _LINE.finditer(actual)
    for wanted in filter(None, map(bytes.split, expected.split(b"\n"))):
        line = next(lines, None)
        words = line[0].split(None, len(wanted)) if line else []
        if words != wanted and (
            len(words) != len(wanted) or not all(map(_same_word, words, wanted))
        ):
            return False
    return next(lines, None) is None


def _same_word(actual: bytes, expected: bytes) -> bool:
    """Only a number that is expected with a decimal point has a tolerance."""
    if actual == expected:
        return True
    if b"." not in expected or not (_NUMBER.fullmatch(expected) and _NUMBER.fullmatch(actual)):
        return False
    close = math.isclose(float(actual), float(expected), rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return close and math.isfinite(float(expected))


def run_program(codes: list[CodeType], names_a_stream: bool) -> None:
    """The answer's side."""
    if names_a_stream:
        builtins.open = _open_stream_or_file
    try:
        try:
            source.load(codes, name="__main__")
        except SystemExit as exit:
            if exit.code not in (None, 0):
                raise
        _finish()
    except BaseException as error:
        write_all(CHANNEL, json.dumps(describe(error)).encode())
        os._exit(1)


def _open_stream_or_file(file: Any, *args: Any, **kwargs: Any) -> Any:
    """The real `/dev/stdin` leads through `/proc`, which the answer cannot see."""
    return _open(os.dup(_STREAMS[file]) if file in _STREAMS else file, *args, **kwargs)


def _finish() -> None:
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
