"""A task's own way to decide whether an output is right, where several are."""

import contextlib
import copy
import io
import marshal
import sys
from typing import Any

from rewardbox.sandbox.judging import Failure, Run, TaskFailed, describe
from rewardbox_envs.code.judges import files
from rewardbox_envs.code.judges.verdicts import PASSED, TASK_CODE_RAISED

# What no output can cause, and what a malformed one does.
_SLIPS = (NameError, ImportError)
_MISREADINGS = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, StopIteration)
_ARGUMENTS = ("input.txt", "expected.txt", "actual.txt")


class Checker:
    """Either `check(input, expected, actual)`, or a script that takes those as three files."""

    def __init__(self, packed: bytes) -> None:
        self._code, self._form, self._has_reference = marshal.loads(packed)
        self._check: Any = None

    def try_out(self, given: Any, expected: Any) -> None:
        """Load it and give it a stored output, so that a broken one fails before any answer."""
        if self._check is None:
            names: dict[str, Any] = {"__name__": "checker", "check": self._as_script}
            try:
                if self._form != "script":
                    exec(self._code, names)
            except BaseException as error:
                raise _crash(error) from None
            self._check = names["check"]
            self._ask(given, expected, copy.deepcopy(expected))

    def verdict(self, given: Any, expected: Any, actual: Any, run: Run) -> int | Failure | None:
        """`None` means that it refused the output."""
        reply = self._ask(given, expected, actual)
        if isinstance(reply, bool):
            return PASSED if reply else None
        # With a reference, the task finds out from that whose fault this is.
        if not self._has_reference and not self._can_read(given, expected, reply):
            raise _crash(reply)
        run.record(TASK_CODE_RAISED)
        return "wrong", f"the checker raised {type(reply).__name__}"

    def _can_read(self, given: Any, expected: Any, error: BaseException) -> bool:
        if expected in (None, ""):
            return isinstance(error, _MISREADINGS)
        return isinstance(self._ask(given, expected, copy.deepcopy(expected)), bool)

    def _ask(self, given: Any, expected: Any, actual: Any) -> bool | BaseException:
        try:
            reply = self._check(*copy.deepcopy((given, expected)), actual)
            accepts = self._form == "asserts" or bool(reply)
        except AssertionError:
            return False
        except BaseException as error:
            if isinstance(error, _SLIPS) and not isinstance(error, UnboundLocalError):
                raise _crash(error) from None
            return error
        if accepts and reply not in (True, None):
            raise TaskFailed(f"a checker must return True or False, not a {type(reply).__name__}")
        return accepts

    def _as_script(self, *texts: str) -> bool:
        """It prints 1 or 100 for a right output, as those of open-r1/codeforces do."""
        files.offer({name: text.encode() for name, text in zip(_ARGUMENTS, texts, strict=True)})
        sys.argv[:] = ["checker.py", *_ARGUMENTS]
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
            exec(self._code, {"__name__": "__main__"})
        return float(printed.getvalue().split()[-1]) in (1, 100)


def _crash(error: BaseException) -> TaskFailed:
    return TaskFailed(f"the checker crashed: {describe(error)[1]}")
