"""A task's own way to decide whether an output is right, where several are."""

import contextlib
import copy
import io
import marshal
import sys
from typing import Any

from rewardbox_envs.code.judges import files
from rewardbox_envs.code.judges.verdicts import TaskFailed, describe

# What reading a malformed output raises.
_PARSING_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AssertionError,
    StopIteration,
    AttributeError,
)
_ARGUMENTS = ("input.txt", "expected.txt", "actual.txt")


class Checker:
    """Either `check(input, expected, actual)`, or a script that takes those as three files."""

    def __init__(self, packed: bytes) -> None:
        self._code, self._is_script = marshal.loads(packed)
        self._check: Any = None

    def try_out(self, given: Any, expected: Any) -> None:
        """Load it and give it a stored output, so that a broken one fails before any answer."""
        if self._check is not None:
            return
        try:
            check = self._as_script
            if not self._is_script:
                names: dict[str, Any] = {"__name__": "checker"}
                exec(self._code, names)
                check = names["check"]
            if expected not in (None, ""):
                check(*copy.deepcopy((given, expected, expected)))
        except BaseException as error:
            raise _crash(error) from None
        self._check = check

    def accepts(self, given: Any, expected: Any, actual: Any) -> bool:
        try:
            return bool(self._check(*copy.deepcopy((given, expected)), actual))
        except BaseException as error:
            # If it can read the stored output, then it was the answer's that it could not.
            has_stored = expected not in (None, "")
            if self._reads(given, expected) if has_stored else isinstance(error, _PARSING_ERRORS):
                return False
            raise _crash(error) from None

    def _reads(self, given: Any, expected: Any) -> bool:
        try:
            self._check(*copy.deepcopy((given, expected, expected)))
        except BaseException:
            return False
        return True

    def _as_script(self, *texts: str) -> bool:
        """It prints 1 or 100 for a right output, as those of open-r1/codeforces do."""
        files.offer({name: text.encode() for name, text in zip(_ARGUMENTS, texts, strict=True)})
        sys.argv[:] = ["checker.py", *_ARGUMENTS]
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
            exec(self._code, {"__name__": "__main__"})
        return float(printed.getvalue().split()[-1]) in (1, 100)


def _crash(error: BaseException) -> TaskFailed:
    return TaskFailed(f"the checker crashed: {describe(error)[1]}")
