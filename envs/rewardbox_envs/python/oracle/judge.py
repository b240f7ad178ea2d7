"""Judging a function by what the task's reference returns for the same inputs."""

import builtins
import importlib
import math
import re
import time
from collections.abc import Callable
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Failure, Run, TaskFailed, clip, describe, unpack
from rewardbox_envs.python.checker import PythonChecker
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.judging.verdicts import PASSED, VOID, trouble
from rewardbox_envs.python.oracle.settings import (
    LARGE,
    MATCH,
    MISTYPED,
    RAISED,
    WHOLE,
    OracleSettings,
    ReferenceResult,
)
from rewardbox_envs.python.proxy.fingerprints import fingerprint
from rewardbox_envs.python.proxy.link import RemoteAnswer

_MOST_BYTES_KEPT = 100_000
_RELATIVE_TOLERANCE = 1e-7


class ReferenceRunner:
    """Takes the reference for its answer, and records a `ReferenceResult` for each input."""

    def __init__(self, task: bytes) -> None:
        self._settings: OracleSettings = unpack(task)

    def __call__(self, reference: str, run: Run) -> None:
        try:
            function = _load(reference, self._settings)
        except AnswerFailed as failed:
            return run.record(list(ReferenceResult(RAISED, failed.failure[1])))
        except BaseException as error:
            return run.record(list(ReferenceResult(RAISED, describe(error)[1])))
        for arguments, stored in self._settings.cases:
            started = time.process_time()
            form, kept = _try_case(function, arguments, stored)
            run.record(list(ReferenceResult(form, kept, time.process_time() - started)))
            if form == MISTYPED:
                return


class OracleJudge:
    def __init__(self, task: bytes) -> None:
        self._settings: OracleSettings = unpack(task)
        checker, guard = self._settings.checker, self._settings.answer.guard
        self._checker = PythonChecker(checker, guard) if checker else None
        self._arguments = [_compile(arguments) for arguments, _ in self._settings.cases]
        self._results = [ReferenceResult(*result) for result in self._settings.results]
        self._compares_truth = any(result.form == MATCH for result in self._results)

    def __call__(self, answer: str, run: Run) -> None:
        remote = RemoteAnswer(answer, self._settings.answer, run, {})
        try:
            if self._checker:
                self._checker.load(None, None, run)
            function = remote.look_up(self._settings.answer.entry_point)
            for case in range(len(self._arguments)):
                run.record(verdict := self._verdict(remote, function, case, run))
                has_failed = verdict not in (PASSED, VOID)
                if remote.failure or (has_failed and self._settings.stop_at_failure):
                    break
        except TaskFailed as failed:
            run.record(trouble(str(failed)))
        except BaseException as error:
            run.record(_failure(remote, error))
        GUARD.finish()

    def _verdict(self, remote: RemoteAnswer, function: Any, case: int, run: Run) -> int | Failure:
        known = self._results[case]
        if known.form == RAISED:  # this input is outside the task's contract
            return VOID
        try:
            if (
                known.form == LARGE
                and remote.fingerprint(function, self._given(case)) == known.kept
            ):
                return PASSED
            actual = function(*self._given(case))
            expected = self._expected(case)
            if self._checker:
                if verdict := self._checker.verdict(self._given(case), expected, actual, run):
                    return verdict
            elif self._is_expected(actual, expected):
                return PASSED
            return "wrong", f"it returned {clip(_shown(actual), 100)}"
        except BaseException as error:
            return _failure(remote, error)

    def _given(self, case: int) -> list[Any]:
        return list(_evaluate(self._arguments[case]))

    def _expected(self, case: int) -> Any:
        known = self._results[case]
        if known.form != LARGE:  # the reference wrote this pickle, and no answer
            return _pickle().loads(bytes.fromhex(known.kept))
        # A value can be equal with another fingerprint, as when it holds 2 for 2.0.
        if (stored := self._settings.cases[case][1]) is not None:
            return _evaluate(stored)
        return _load(self._settings.reference, self._settings)(*self._given(case))

    def _is_expected(self, actual: Any, expected: Any) -> bool:
        if self._compares_truth:
            return bool(expected) == (actual if isinstance(actual, bool) else actual is not None)
        return _is_near(actual, expected, self._settings.tolerance)


def _load(reference: str, settings: OracleSettings) -> Callable[..., Any]:
    names = loading.load(*loading.compile_answer(reference, settings.answer))
    function: Callable[..., Any] = loading.look_up(names, settings.answer.entry_point)
    return function


def _try_case(function: Callable[..., Any], arguments: str, stored: str | None) -> tuple[str, str]:
    """The `form` and `kept` of the reference's result for one case."""
    try:
        given = _evaluate(_compile(arguments))
    except Exception as error:
        return MISTYPED, f"its `args` cannot be read ({describe(error)[1]})"
    if not isinstance(given, list | tuple):
        return MISTYPED, f"its `args` must be a list of arguments, and is {clip(arguments, 60)}"
    try:
        expected = None if stored is None else _evaluate(stored)
    except Exception as error:
        return MISTYPED, f"its `expected` cannot be read ({describe(error)[1]})"
    try:
        result = function(*given)
        return _keep(result if stored is None else expected)
    except Exception as error:
        return RAISED, describe(error)[1]


def _compile(expression: str) -> Any:
    return compile(expression.strip(), "<input>", "eval", dont_inherit=True)


def _evaluate(expression: Any) -> Any:
    """Its text is the task's own. `repr` writes the floats `inf` and `nan` as names."""
    return eval(expression, {"__builtins__": builtins, "inf": math.inf, "nan": math.nan})


def _pickle() -> Any:
    return importlib.import_module("pickle")  # here, since other tasks' parents do without it


def _keep(result: Any) -> tuple[str, str]:
    if isinstance(result, re.Match):
        return MATCH, _pickle().dumps(True).hex()
    packed = _pickle().dumps(result)
    if len(packed) > _MOST_BYTES_KEPT and (short := fingerprint(result)):
        return LARGE, short
    return WHOLE, packed.hex()


def _is_near(actual: Any, expected: Any, tolerance: float) -> bool:
    if actual == expected:
        return True
    if isinstance(expected, list | tuple) and isinstance(actual, type(expected)):
        return len(actual) == len(expected) and all(
            _is_near(mine, theirs, tolerance) for mine, theirs in zip(actual, expected, strict=True)
        )
    if isinstance(expected, float) and isinstance(actual, int | float):
        close = math.isclose(actual, expected, rel_tol=_RELATIVE_TOLERANCE, abs_tol=tolerance)
        return close or (math.isnan(expected) and math.isnan(actual))
    return False


def _shown(value: Any) -> str:
    return importlib.import_module("reprlib").repr(value)  # type: ignore[no-any-return]


def _failure(remote: RemoteAnswer, error: BaseException) -> Failure:
    message = f"its result cannot be compared: {type(error).__name__}"
    return remote.failure_behind(error) or ("wrong", message)
