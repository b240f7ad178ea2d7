"""Judging an answer by a task's own program, which gets the answer's path and gives a score."""

import contextlib
import json
import math
import os
import re
import sys
from types import CodeType, ModuleType
from typing import Any

from rewardbox.sandbox.judging import ANSWER_FILE, Run, clip, unpack
from rewardbox_envs.python.guard.printed import Printed
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging import files
from rewardbox_envs.python.proxy.objects import TESTS_MODULE, came_from_answer
from rewardbox_envs.python.settings import SEEN
from rewardbox_envs.python.verifier.settings import VerifierSettings
from rewardbox_envs.python.verifier.solution import CASES_FILE, Solution

_MAX_CASES = 10_000
_ITS_OWN_ERROR = 2  # as an exit status


class VerifierJudge:
    """A verifier may change anything in its process, so each of these judges one answer."""

    def __init__(self, task: bytes) -> None:
        self._settings: VerifierSettings = unpack(task)
        files.never_import_from_scratch()

    def __call__(self, answer: str, run: Run) -> None:
        tests = sys.modules[TESTS_MODULE] = ModuleType(TESTS_MODULE)
        solution = Solution(answer, self._settings, run, vars(tests))
        GUARD.protect([self._settings.verifier], self._settings.answer.guard, run.record)
        if self._settings.shared_process:
            GUARD.start(self._settings.modules)
        try:
            returned = self._verify(vars(tests), solution)
            GUARD.check()
            run.record({"verdict": normalise_verdict(returned), "failure": solution.remote.failure})
        except BaseException as error:
            GUARD.check()
            solution.report(error)

    def _verify(self, names: dict[str, Any], solution: Solution) -> object:
        has_cases = self._settings.cases is not None
        paths = [os.path.abspath(ANSWER_FILE), os.path.abspath(CASES_FILE) if has_cases else None]
        names |= {"os": os, "sys": sys, "json": json, SEEN: GUARD.seen, **solution.helpers}
        if not self._settings.is_script:
            exec(self._settings.verifier, names)
            return names["verify"](*paths[: 2 if names["verify"].__code__.co_argcount > 1 else 1])
        sys.argv[:] = ["verifier.py", *filter(None, paths)]
        return last_object(run_script(self._settings.verifier, names | {"__name__": "__main__"}))


def run_script(code: CodeType, names: dict[str, Any]) -> str:
    """Run a verifier that prints its verdict, and return what it printed."""
    names |= {"print": print, SEEN: GUARD.seen}  # an answer may replace the builtin
    with contextlib.redirect_stdout(Printed()) as printed:
        # What the answer prints is relayed to a redirected stream, and must not reach this one.
        sys.__stdout__ = printed  # type: ignore[misc, assignment]
        try:
            exec(code, names)
        except SystemExit as exit:
            if came_from_answer(exit) or exit.code not in (None, 0, 1):
                raise
    return printed.getvalue()


def last_object(printed: str) -> object:
    """It may take several lines, whose inner ones are indented."""
    for pattern in (r"^{", r"^ +{"):
        for start in reversed([match.end() - 1 for match in re.finditer(pattern, printed, re.M)]):
            with contextlib.suppress(ValueError):
                return json.JSONDecoder().raw_decode(printed, start)[0]
    raise ValueError("the verifier printed no JSON object")


def normalise_verdict(returned: Any) -> dict[str, Any]:
    """A verifier's verdict as a full dict. Raises an `Exception` if it is none."""
    if returned is None:
        raise TypeError("it returned None")
    if not isinstance(returned, dict) or not returned:
        if returned and isinstance(returned, str | tuple | list):
            raise TypeError(f"a verifier must give a bool, a number or a dict: {returned!r:.40}")
        returned = {"score": returned or 0, "passed": float(returned or 0) >= 0.5}
    if returned.get("error_type") == "verifier_error":
        raise SystemExit(_ITS_OWN_ERROR)
    if not returned.keys() & {"score", "passed"}:
        raise TypeError(f"a verifier's dict needs `score` or `passed`: {[*returned]!r:.80}")
    score = min(max(_finite(returned.get("score", bool(returned.get("passed")))), 0.0), 1.0)
    cases = list(returned.get("cases") or [])[:_MAX_CASES]
    components = dict(returned.get("reward_components") or {})
    return {
        "score": score,
        "passed": bool(returned.get("passed", score == 1)),
        "details": clip(str(returned.get("details") or ""), 2000),
        "components": {clip(str(name)): _finite(value) for name, value in components.items()},
        "cases": [_read_case(number, case) for number, case in enumerate(cases)],
    }


def _read_case(number: int, case: dict[str, Any]) -> tuple[str, bool, str]:
    case_id, error = case.get("id") or f"test_{number}", case.get("error") or ""
    return clip(str(case_id)), bool(case["passed"]), clip(str(error))


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise TypeError(f"a score must be finite, not {number}")
    return number
