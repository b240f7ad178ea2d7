"""Collecting tests, and running them one at a time.

`unittest` is imported only by the tasks that need it.
"""

import sys
from collections.abc import Callable
from typing import Any

from rewardbox_envs.python.judging import pytest_style


def collect(names: dict[str, Any]) -> dict[str, Any]:
    """Each test, by an id such as `TestStack.test_pop`."""
    import unittest

    loader = unittest.TestLoader()
    functions = {name: unittest.FunctionTestCase(run) for name, run in pytest_style.collect(names)}
    return functions | {
        f"{name}.{method}": kind(method)
        for name, kind in list(names.items())
        if issubclass(type(kind), type) and issubclass(kind, unittest.TestCase)
        if not kind.__module__.startswith("unittest")
        for method in loader.getTestCaseNames(kind)
        if not getattr(getattr(kind, method), "__unittest_expecting_failure__", False)
    }


def forbid_stopping() -> None:
    """A test that raises this private exception counts as passed, and `except ()` takes none."""
    import unittest

    vars(unittest.case)["_ShouldStop"] = ()


def run_test(
    test: Any, on_skip: Callable[[BaseException | None], None]
) -> tuple[bool, BaseException | None]:
    """Run a test with its fixtures. Returns whether it was skipped, and its first error."""
    import unittest

    errors: list[BaseException] = []

    class Outcome(unittest.TestResult):
        def addError(self, test: Any, err: Any) -> None:
            errors.append(err[1])

        addFailure = addExpectedFailure = addError  # the tests' own are never collected

        def addSkip(self, test: Any, reason: str) -> None:
            on_skip(sys.exception())
            super().addSkip(test, reason)

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
            if err:
                errors.append(err[1])

    outcome = Outcome()
    unittest.TestSuite([test]).run(outcome)
    return bool(outcome.skipped), errors[0] if errors else None
