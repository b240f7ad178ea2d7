"""A task's own way to decide whether an output is right, where several are."""

import contextlib
import copy
import re
import sys
from typing import Any

from rewardbox.sandbox.judging import Failure, Run, TaskFailed, describe
from rewardbox_envs.python.guard.printed import Printed
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging import files
from rewardbox_envs.python.judging.verdicts import PASSED, trouble
from rewardbox_envs.python.settings import SEEN, CheckerSettings, GuardSettings

_ARGUMENTS = ("input.txt", "expected.txt", "actual.txt")
_print = print


class PythonChecker:
    """Either `check(input, expected, actual)`, or a script that takes those as three files."""

    def __init__(self, settings: CheckerSettings, guard: GuardSettings) -> None:
        self._code, self._form, self._has_reference = settings
        self._guard = guard
        self._check: Any = None

    def load(self, given: Any, expected: Any, run: Run) -> None:
        """Raises `TaskFailed` if it is broken. With no reference, it is tried on `expected`."""
        if self._check is not None:
            return
        names: dict[str, Any] = {"__name__": "checker", "check": self._as_script, SEEN: GUARD.seen}
        try:
            if self._form != "script":
                exec(self._code, names)
            if not self._has_reference and expected not in (None, ""):
                self._accepts(names["check"], given, expected, copy.deepcopy(expected))
        except BaseException as error:
            raise TaskFailed(_crash(error)) from None
        self._check = names["check"]
        GUARD.protect([self._code], self._guard, run.record)

    def verdict(self, given: Any, expected: Any, actual: Any, run: Run) -> int | Failure | None:
        """`None` means that it refused the output."""
        GUARD.evaluator.case = given, expected
        try:
            return PASSED if self._accepts(self._check, given, expected, actual) else None
        except BaseException as error:
            run.record(trouble(_crash(error)))
            return "wrong", f"the checker raised {type(error).__name__}"

    def _accepts(self, check: Any, given: Any, expected: Any, actual: Any) -> bool:
        try:
            reply = check(*copy.deepcopy((given, expected)), actual)
        except AssertionError:
            return False
        if self._form == "asserts" or isinstance(reply, re.Match):
            return True
        if reply and reply not in (True,):  # `(False, "why")` would be true too
            raise TypeError(f"a checker must return True or False, not a {type(reply).__name__}")
        return bool(reply)

    def _as_script(self, *texts: str) -> bool:
        """It prints 1 or 100 for a right output, as those of open-r1/codeforces do."""
        offered = {name: text.encode() for name, text in zip(_ARGUMENTS, texts, strict=True)}
        files.offer(offered, GUARD.refuse_file)
        sys.argv[:] = ["checker.py", *_ARGUMENTS]
        with contextlib.redirect_stdout(Printed()) as printed, contextlib.suppress(SystemExit):
            exec(self._code, {"__name__": "__main__", "print": _print, SEEN: GUARD.seen})
        return float(printed.getvalue().split()[-1]) in (1, 100)


def _crash(error: BaseException) -> str:
    return f"the checker crashed: {describe(error)[1]}"
