"""Judging a function on JSON data.

The answer gets all the arguments at once and streams a line for each case. A round trip for each
would cost a third of the speed.
"""

import builtins
import json
import marshal
import os
from types import CodeType
from typing import Any

from rewardbox.sandbox.judging import (
    CHANNEL,
    AnswerFailed,
    Child,
    Failure,
    Run,
    TaskFailed,
    clip,
    describe,
    read_failure,
    write_all,
)
from rewardbox_envs.code.judges import nodes, source
from rewardbox_envs.code.judges.checker import Checker
from rewardbox_envs.code.judges.matching import same_value
from rewardbox_envs.code.judges.verdicts import CONTACT, PASSED, read_lines

_RETURNED, _RAISED, _DID_NOT_LOAD = b"=", b"!", b"#"


class FunctionJudge:
    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        self._expected_lines = [_reply(expected) for expected in self._task["expected"]]
        self._checker = Checker(self._task["checker"]) if self._task["checker"] else None

    def __call__(self, answer: str, run: Run) -> None:
        task = self._task
        try:
            if self._checker:
                self._checker.try_out(*self._case(0))
            run.record(CONTACT)
            codes = source.compile_answer(answer, task)
            how = task["entry_point"], task["leetcode"], task["shapes"], bool(task["unordered"])
            self._judge_replies(run.start(call_each, codes, *how, task["args"]), run)
        except AnswerFailed as failed:
            run.record(failed.failure)
        except TaskFailed as failed:
            run.record({"fault": str(failed)})

    def _case(self, case: int) -> tuple[list[Any], Any]:
        return list(marshal.loads(self._task["args"][case])), self._task["expected"][case]

    def _judge_replies(self, child: Child, run: Run) -> None:
        remaining = iter(range(len(self._expected_lines)))
        for lines in read_lines(child):
            if lines == self._expected_lines and not self._checker:
                return run.record(*[PASSED] * len(lines))
            verdicts = []
            for line, case in zip(lines, remaining, strict=False):
                verdicts.append(self._verdict(line, case, run))
                failed = verdicts[-1] != PASSED and self._task["stop_at_failure"]
                if (
                    failed
                    or line.startswith(_DID_NOT_LOAD)
                    or case + 1 == len(self._expected_lines)
                ):
                    run.record(*verdicts)
                    return
            run.record(*verdicts)

    def _verdict(self, line: bytes, case: int, run: Run) -> int | Failure:
        if line == self._expected_lines[case] and not self._checker:
            return PASSED
        if not line.startswith(_RETURNED):
            return read_failure(line[1:])
        try:
            actual = json.loads(line[1:])
            if self._checker:
                if verdict := self._checker.verdict(*self._case(case), actual, run):
                    return verdict
            elif self._is_expected(actual, case):
                return PASSED
        except (ValueError, RecursionError):
            return "wrong", "it returned a value that cannot be read"
        shown = repr(actual) if len(line) < 200 else line[1:200].decode(errors="replace")
        return "wrong", f"it returned {clip(shown, 100)}"

    def _is_expected(self, actual: Any, case: int) -> bool:
        task = self._task
        readings = [actual, [actual]] if task["accept_unwrapped"] else [actual]
        wanted = task["expected"][case], task["tolerance"], task["unordered"]
        return any(same_value(reading, *wanted) for reading in readings)


def call_each(
    codes: list[CodeType],
    entry_point: str,
    leetcode: bool,
    shapes: list[str],
    unordered: bool,
    cases: list[bytes],
) -> None:
    """The answer's side."""
    try:
        if shapes:
            vars(builtins).update(ListNode=nodes.ListNode, TreeNode=nodes.TreeNode)
        names = source.load(codes, leetcode=leetcode)
        function = source.look_up(names, entry_point)
        function = nodes.on_lists(function, shapes, names) if shapes else function
    except BaseException as error:
        write_all(CHANNEL, _DID_NOT_LOAD + _encode(describe(error)).encode() + b"\n")
        cases = []
    for arguments in cases:
        try:
            result = function(*marshal.loads(arguments))
            line = _reply(list(result) if unordered and type(result) is set else result)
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
