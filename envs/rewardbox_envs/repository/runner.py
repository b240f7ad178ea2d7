"""The script that runs a project's tests, and reports each to the judge as a line of JSON.

It runs on the project's interpreter, which may be Python 3.8, and imports nothing of ours.
"""

from __future__ import annotations

import fcntl
import json
import os
import runpy
import sys
import unittest
from types import SimpleNamespace
from typing import Any

_JUDGE = 3
_OUT_OF_THE_WAY = 200  # tests may redirect or count the low descriptors


class Reporter:
    """Knows which tests are wanted, under the names that datasets give them."""

    def __init__(self, settings: SimpleNamespace) -> None:
        self._channel = fcntl.fcntl(_JUDGE, fcntl.F_DUPFD_CLOEXEC, _OUT_OF_THE_WAY)
        os.close(_JUDGE)
        self._settings, self._pid = settings, os.getpid()
        self._wanted = set(settings.tests)
        # SWE-bench read its names from logs, and cut each at its first space.
        self._cut = [name for name in self._wanted if name.count("[") > name.count("]")]

    def listed(self, name: str, *other_names: str | None) -> list[str]:
        """The wanted names that stand for a test."""
        if not self._wanted:
            return [name]
        names = dict.fromkeys([name, name.split(" ")[0], *other_names])
        whole = [each for each in names if each in self._wanted]
        return list(dict.fromkeys([*filter(None, whole), *filter(name.startswith, self._cut)]))

    def report(self, names: list[str], status: str, note: str = "") -> None:
        for name in names:
            self.send([name, status, note])
            is_failure = status not in ("passed", self._settings.excused.get(name))
            if is_failure and self._settings.stop_at_failure:
                self.finish()

    def send(self, message: object) -> None:
        if os.getpid() == self._pid:
            os.write(self._channel, json.dumps(message).encode() + b"\n")

    def finish(self) -> None:
        """Threads and processes that the tests have left behind cannot hold the run up."""
        self.send("finished")
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        os._exit(0)


class PytestPlugin:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._outcomes: dict[str, tuple[str, str]] = {}

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._names(item.nodeid)]

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            last_line = str(report.longrepr).strip().rpartition("\n")[2]
            self._reporter.send(["", "failed", last_line.lstrip("E ")])

    def pytest_runtest_logreport(self, report: Any) -> None:
        """A test's verdict is the first that is not a pass, of its set-up, call and clean-up."""
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            kind = _kind(getattr(crash, "message", ""))
            self._outcomes.setdefault(report.nodeid, ("failed", kind))
        elif report.skipped:
            status = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            self._outcomes.setdefault(report.nodeid, (status, ""))
        if report.when == "teardown":
            outcome = self._outcomes.pop(report.nodeid, ("passed", ""))
            self._reporter.report(self._names(report.nodeid), *outcome)

    def _names(self, nodeid: str) -> list[str]:
        nodeid = nodeid.replace("::()::", "::")
        # sympy's tests are known by their functions' names alone.
        return self._reporter.listed(nodeid, nodeid.partition("[")[0].rpartition("::")[2])


def report_unittests(reporter: Reporter) -> None:
    """Have each `TestCase` report itself, whichever script runs it."""
    run = unittest.TestCase.run
    lists = {"failures": "failed", "errors": "failed", "unexpectedSuccesses": "failed"}
    lists.update(skipped="skipped", expectedFailures="xfailed")

    def run_and_report(test: unittest.TestCase, result: Any = None) -> Any:
        # Python 3.11 added the method to the brackets. Logs show a docstring in the name's place.
        owner, _, method = test.id().rpartition(".")
        others = test.id(), f"{method} ({test.id()})", test.shortDescription()
        names = reporter.listed(f"{method} ({owner})", *others)
        before = {name: len(getattr(result, name, ())) for name in lists}
        returned = run(test, result)
        grown = [name for name in lists if len(getattr(result, name, ())) > before[name]]
        reporter.report(names, lists[grown[0]] if grown else "passed")
        return returned

    unittest.TestCase.run = run_and_report  # type: ignore[method-assign,assignment]


def _kind(message: str) -> str:
    """The exception's name alone, since the rest may show an expected value."""
    name = message.partition(":")[0]
    return name if name.replace(".", "").isidentifier() else "AssertionError"


def main() -> None:
    with open(sys.argv[1]) as file:
        settings = SimpleNamespace(**json.load(file))  # the fields of `settings.Settings`
    reporter = Reporter(settings)
    reporter.send("started")
    program, *arguments = sys.argv[:] = settings.command
    sys.path[0] = os.getcwd()
    if program == "pytest":
        import pytest

        pytest.main(arguments, plugins=[PytestPlugin(reporter)])
    else:
        report_unittests(reporter)
        try:
            if program == "unittest":
                unittest.main(module=None)
            else:
                sys.path[0] = os.path.dirname(os.path.abspath(program))
                runpy.run_path(os.path.abspath(program), run_name="__main__")
        except SystemExit:
            pass
    reporter.finish()


if __name__ == "__main__":
    main()
