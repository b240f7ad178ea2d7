"""Judging a function on JSON data.

The answer gets all the arguments at once and streams a line for each case. A round trip for each
would cost a third of the speed. Large arguments go one case at a time, so that no case pays for the
memory of the others.
"""

import builtins
import contextlib
import json
import marshal
import os
from collections.abc import Iterator
from typing import Any

from rewardbox.sandbox.judging import (
    CHANNEL,
    NUMBER,
    AnswerFailed,
    Child,
    Failure,
    Run,
    TaskFailed,
    clip,
    describe,
    read_exactly,
    read_failure,
    read_number,
    unpack,
    write_all,
)
from rewardbox_envs.python.checker import PythonChecker
from rewardbox_envs.python.function.settings import FunctionSettings
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging import loading, nodes
from rewardbox_envs.python.judging.matching import same_value
from rewardbox_envs.python.judging.verdicts import CONTACT, PASSED, read_lines, trouble

_RETURNED, _RAISED, _DID_NOT_LOAD = b"=", b"!", b"#"
_MOST_BYTES_AT_ONCE = 256 << 10
_SCALARS = (str, int, float, type(None))


class FunctionJudge:
    def __init__(self, task: bytes) -> None:
        self._settings: FunctionSettings = unpack(task)
        self._expected_lines = [_reply(expected) for expected in self._settings.expected]
        checker, guard = self._settings.checker, self._settings.answer.guard
        self._checker = PythonChecker(checker, guard) if checker else None
        self._has_large_arguments = sum(map(len, self._settings.arguments)) > _MOST_BYTES_AT_ONCE

    def __call__(self, answer: str, run: Run) -> None:
        settings = self._settings
        self._is_one_by_one = self._has_large_arguments or run.is_stepwise
        try:
            if self._checker:
                self._checker.load(*self._case(0), run)
            run.record(CONTACT)
            compiled = loading.compile_answer(answer, settings.answer)
            how = settings.answer.entry_point, settings.shapes, bool(settings.unordered)
            cases = None if self._is_one_by_one else settings.arguments
            self._judge_replies(run.start(call_each, compiled, *how, cases), run)
        except AnswerFailed as failed:
            run.record(failed.failure)
        except TaskFailed as failed:
            run.record(trouble(str(failed)))
        GUARD.finish()

    def _case(self, case: int) -> tuple[list[Any], Any]:
        return list(marshal.loads(self._settings.arguments[case])), self._settings.expected[case]

    def _judge_replies(self, child: Child, run: Run) -> None:
        remaining = iter(range(len(self._expected_lines)))
        self._offer(0, child)
        for lines in read_lines(child):
            if lines == self._expected_lines and not self._checker:
                return run.record(*[PASSED] * len(lines))
            verdicts = []
            for line, case in zip(lines, remaining, strict=False):
                verdicts.append(self._verdict(line, case, run))
                failed = verdicts[-1] != PASSED and self._settings.stop_at_failure
                is_last = case + 1 == len(self._expected_lines)
                if failed or is_last or line.startswith(_DID_NOT_LOAD):
                    run.record(*verdicts)
                    return
            run.record(*verdicts)
            self._offer(case + 1, child)

    def _offer(self, case: int, child: Child) -> None:
        if self._is_one_by_one:
            arguments = self._settings.arguments[case]
            with contextlib.suppress(ConnectionError):  # what became of it is read next
                write_all(child.channel, NUMBER.pack(len(arguments)) + arguments)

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
        settings = self._settings
        readings = [actual, [actual]] if settings.accept_unwrapped else [actual]
        wanted = settings.expected[case], settings.tolerance, settings.unordered
        return any(same_value(reading, *wanted) for reading in readings)


def call_each(
    compiled: loading.Compiled,
    entry_point: str,
    shapes: list[str],
    unordered: bool,
    cases: list[bytes] | None,
) -> None:
    """The answer's side. With no `cases`, it takes each from its channel."""
    try:
        if shapes:
            vars(builtins).update(ListNode=nodes.ListNode, TreeNode=nodes.TreeNode)
        names = loading.load(*compiled)
        function = loading.look_up(names, entry_point)
        function = nodes.on_lists(function, shapes, names) if shapes else function
    except BaseException as error:
        write_all(CHANNEL, _DID_NOT_LOAD + _encode(describe(error)).encode() + b"\n")
        cases = []
    for arguments in _offered() if cases is None else cases:
        try:
            result = function(*marshal.loads(arguments))
            line = _reply(list(result) if unordered and type(result) is set else result)
        except BaseException as error:
            line = _RAISED + _encode(describe(error)).encode()
        write_all(CHANNEL, line + b"\n")
    os.close(CHANNEL)


def _offered() -> Iterator[bytes]:
    with contextlib.suppress(EOFError):
        while True:
            yield read_exactly(CHANNEL, read_number(CHANNEL))


def _reply(value: object) -> bytes:
    if type(value) is int:
        return b"=%d" % value
    try:
        try:
            return _RETURNED + _encode(value).encode()
        except TypeError:  # the encoder asks `_as_json` about values, but not about keys
            return _RETURNED + _encode(_with_plain_keys(value)).encode()
    except (TypeError, ValueError, RecursionError) as error:
        return _RAISED + _encode(["wrong", f"its result is not JSON data: {error}"]).encode()


def _with_plain_keys(value: Any) -> object:
    if isinstance(value, dict):
        return {_plain_key(key): _with_plain_keys(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_plain_keys(item) for item in value]
    return value if isinstance(value, _SCALARS) else _with_plain_keys(_as_json(value))


def _plain_key(key: object) -> object:
    return key.tolist() if hasattr(key, "tolist") else key


def _as_json(value: Any) -> object:
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    if type(value).__name__ in ("deque", "range"):
        return list(value)
    if type(value).__name__ in ("Decimal", "Fraction"):
        return int(value) if value == int(value) else float(value)
    raise TypeError(f"it holds a {type(value).__name__}")


_encode = json.JSONEncoder(default=_as_json).encode
