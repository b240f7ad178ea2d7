"""Running tests under pytest itself, in the process that they share with the answer."""

import contextlib
import importlib
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from rewardbox.sandbox.judging import Failure, describe
from rewardbox_envs.python.asserts.settings import SuiteSettings
from rewardbox_envs.python.asserts.skips import Skips
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging.loading import NotDefined
from rewardbox_envs.python.judging.verdicts import PASSED, VOID

_FILE = "test_answer.py"
# Nobody reads pytest's report, and no file or installed plugin may configure it.
_OPTIONS = [
    *("--assert=plain", "--capture=no", "--tb=native", "-qq", "--basetemp=.pytest"),
    *("-c", os.devnull, "--rootdir=.", "--confcutdir=."),
    *(f"-pno:{name}" for name in ("cacheprovider", "faulthandler", "stepwise")),
]


def import_plugins() -> None:
    """pytest would do so in each answer's process, and too late for the guard to watch them."""
    plugins = getattr(sys.modules.get("_pytest.config"), "default_plugins", ())
    for name in ["unittest", "pdb", *(f"_pytest.{plugin}" for plugin in plugins)]:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)


def run(tests: ModuleType, record: Callable[[object], None], settings: SuiteSettings) -> None:
    """Record the ids of the tests in a module that has been executed, and then their verdicts."""
    pytest = importlib.import_module("pytest")
    os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="", PYTEST_PLUGINS="")
    with open(_FILE, "w"):  # pytest collects from a file, for which the plugin gives `tests`
        tests.__file__ = os.path.abspath(_FILE)
    options = [*_OPTIONS, "--exitfirst"] if settings.stop_at_failure else [*_OPTIONS]
    if "conftest.py" not in settings.hidden_files | settings.answer.surroundings.files:
        options.append("--noconftest")  # the answer could have written one
    try:
        pytest.main([*options, _FILE], plugins=[_Plugin(tests, record, Skips(settings))])
    finally:
        sys.stdout = sys.__stdout__


class _Plugin:
    def __init__(self, tests: ModuleType, record: Callable[[object], None], skips: Skips) -> None:
        self._tests, self._record, self._skips = tests, record, skips
        self._error: BaseException | None = None
        self._verdict: int | Failure = PASSED

    def pytest_pycollect_makemodule(self, module_path: Any, parent: Any) -> Any:
        collector = sys.modules["pytest"].Module.from_parent(parent, path=module_path)
        collector.obj = self._tests
        collector.own_markers += _marks_of(self._tests)
        return collector

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            reason = str(report.longrepr).strip().rpartition("\n")[2]
            self._record(("error", f"pytest could not collect the tests: {reason}"))

    def pytest_collection_finish(self, session: Any) -> None:
        ids = [item.nodeid.partition("::")[2].replace("::", ".") for item in session.items]
        if ids:
            self._record({"cases": ids})

    def pytest_runtest_logstart(self) -> None:
        self._skips.begin_test()

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        self._is_expected_to_fail = hasattr(item.obj, "__unittest_expecting_failure__")
        self._error = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: Any) -> None:
        """It is called for a test's set-up, each subtest, the test itself, and its clean-up."""
        if self._verdict not in (PASSED, VOID):
            return
        if report.failed:
            self._verdict = _failure(self._error)
        elif hasattr(report, "wasxfail") or report.skipped:
            is_marked = "xfail" in report.keywords or self._is_expected_to_fail
            is_expected = is_marked and self._skips.can_skip
            if not is_expected:
                self._skips.note(self._error)
            is_dodged = self._skips.is_answers_doing and not is_expected
            self._verdict = ("wrong", "it had its test skipped") if is_dodged else VOID

    def pytest_runtest_logfinish(self) -> None:
        GUARD.check()
        verdict, self._verdict = self._verdict, PASSED
        self._record(verdict)


def _marks_of(module: ModuleType) -> list[Any]:
    marks = vars(module).get("pytestmark", [])
    return [each.mark for each in (marks if isinstance(marks, list) else [marks])]


def _failure(error: BaseException | None) -> Failure:
    if isinstance(error, NotDefined):
        return describe(error.args[0])
    # What `pytest.fail` and `pytest.raises` raise is no `Exception`.
    is_a_check = isinstance(error, AssertionError) or not isinstance(error, Exception)
    if error is None or (is_a_check and not GUARD.owners.raised_by_answer(error)):
        return "wrong", "an assertion failed"
    return describe(error)
