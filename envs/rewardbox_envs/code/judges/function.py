"""Judging a function on JSON data.

The answer gets all the arguments at once and streams a line for each case. A round trip for each
would cost a third of the speed.
"""

import json
import marshal
import math
import os
from types import CodeType
from typing import Any

from rewardbox.sandbox.inside.judge import Child, Run
from rewardbox.sandbox.inside.protocol import CHANNEL, write_all
from rewardbox_envs.code.judges import source
from rewardbox_envs.code.judges.verdicts import (
    CONTACT,
    PASSED,
    AnswerFailed,
    Failure,
    clip,
    describe,
    read_failure,
    read_lines,
)

_RETURNED, _RAISED, _DID_NOT_LOAD = b"=", b"!", b"#"
_TOLERANCE = 1e-6


class FunctionJudge:
    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        self._expected_lines = [_reply(expected) for expected in self._task["expected"]]

    def __call__(self, answer: str, run: Run) -> None:
        task = self._task
        run.record(CONTACT)
        try:
            codes = source.compile_answer(answer, task)
            child = run.start(call_each, codes, task["entry_point"], task["leetcode"], task["args"])
            self._judge_replies(child, run)
        except AnswerFailed as failed:
            run.record(failed.failure)

    def _judge_replies(self, child: Child, run: Run) -> None:
        remaining = iter(range(len(self._expected_lines)))
        for lines in read_lines(child):
            verdicts = []
            for line, case in zip(lines, remaining, strict=False):
                verdicts.append(self._verdict(line, case))
                failed = verdicts[-1] != PASSED and self._task["stop_at_failure"]
                if (
                    failed
                    or line.startswith(_DID_NOT_LOAD)
                    or case + 1 == len(self._expected_lines)
                ):
                    run.record(*verdicts)
                    return
            run.record(*verdicts)

    def _verdict(self, line: bytes, case: int) -> int | Failure:
        if line == self._expected_lines[case]:
            return PASSED
        if not line.startswith(_RETURNED):
            return read_failure(line[1:])
        expected = self._task["expected"][case]
        try:
            actual = json.loads(line[1:])
        except (ValueError, RecursionError):
            return "wrong", "it returned a value that cannot be read"
        if _same(actual, expected) or (
            self._task["accept_unwrapped"] and _same([actual], expected)
        ):
            return PASSED
        return "wrong", "it returned " + clip(line[1:200].decode(errors="replace"), 100)


def _same(actual: Any, expected: Any) -> bool:
    if actual == expected:
        return True
    if isinstance(expected, float) and isinstance(actual, int | float) and abs(actual) < 1e308:
        return math.isclose(actual, expected, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    if type(actual) is not type(expected):
        return False
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(_same, actual, expected))
    if isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(
            _same(actual[k], expected[k]) for k in actual
        )
    return False


def call_each(codes: list[CodeType], entry_point: str, leetcode: bool, cases: list[bytes]) -> None:
    """The answer's side."""
    try:
        function = source.look_up(source.load(codes, leetcode=leetcode), entry_point)
    except BaseException as error:
        write_all(CHANNEL, _DID_NOT_LOAD + _encode(describe(error)).encode() + b"\n")
        cases = []
    for arguments in cases:
        try:
            line = _reply(function(*marshal.loads(arguments)))
        except BaseException as error:
            line = _RAISED + _encode(describe(error)).encode()
        write_all(CHANNEL, line + b"\n")
    os.close(CHANNEL)


def _reply(value: object) -> bytes:
    if type(value) is int:
        return b"=%d" % value
    try:
        return _RETURNED + _encode(value).encode()
    except (TypeError, ValueError, RecursionError) as error:
        return _RAISED + _encode(["wrong", f"its result is not JSON data: {error}"]).encode()


def _as_json(value: Any) -> object:
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    if type(value).__name__ in ("deque", "range"):
        return list(value)
    if type(value).__name__ in ("Decimal", "Fraction"):
        return int(value) if value == int(value) else float(value)
    raise TypeError(f"it holds a {type(value).__name__}")


_encode = json.JSONEncoder(default=_as_json).encode
