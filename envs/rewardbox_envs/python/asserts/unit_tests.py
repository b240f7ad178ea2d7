"""Collecting tests, and running them one at a time.

`unittest` is imported only by the tasks that need it.
"""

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


def run_test(test: Any) -> tuple[bool, BaseException | None]:
    """Run a test with its fixtures. Returns whether it was skipped, and its first error."""
    import unittest

    errors: list[BaseException] = []

    class Outcome(unittest.TestResult):
        def addError(self, test: Any, err: Any) -> None:
            errors.append(err[1])

        addFailure = addError

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
            if err:
                errors.append(err[1])

    outcome = Outcome()
    unittest.TestSuite([test]).run(outcome)
    return bool(outcome.skipped), errors[0] if errors else None
