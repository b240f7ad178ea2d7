"""Telling the judge how each test ended, in lines of JSON that only the runner can sign."""

from __future__ import annotations

import fcntl
import os
import sys
import threading
import unittest
from _blake2 import blake2b
from json.encoder import encode_basestring_ascii as quoted
from os import _exit, getpid, write  # bound now, since the answer could replace them
from types import SimpleNamespace
from typing import Any

from . import reading
from .bindings import Bindings
from .rewriting import Witness
from .watch import Watch, stack

_JUDGE = 3
_OUT_OF_THE_WAY = 200  # tests may redirect or count the low descriptors


class Reporter:
    """Knows which tests are wanted, under the names that datasets give them."""

    def __init__(self, settings: SimpleNamespace) -> None:
        self._channel = fcntl.fcntl(_JUDGE, fcntl.F_DUPFD_CLOEXEC, _OUT_OF_THE_WAY)
        os.close(_JUDGE)
        self._settings, self._pid, self._lock = settings, getpid(), threading.RLock()
        self._signature = blake2b(key=vars(settings).pop("key").encode())
        self._wanted = set(settings.tests)
        # SWE-bench read its names from logs, and cut each at its first space.
        self._cut = [name for name in self._wanted if name.count("[") > name.count("]")]
        self._watch = Watch(settings, self._write)
        self._is_watching, self._has_failed = "*" not in self._watch.baseline, False
        self._witness = Witness(self._watch)
        self._bindings = Bindings(self._watch, settings.helpers)
        if self._is_watching:
            reading.guard_frames(self._watch)
            reading.guard_files(self._watch)
            self._witness.install(settings.loose_equality)
        self._write("started")

    def listed(self, name: str, *other_names: str | None) -> list[str]:
        """The wanted names that stand for a test."""
        if not self._wanted:
            return [name]
        names = dict.fromkeys([name, name.split(" ")[0], *other_names])
        whole = [each for each in names if each in self._wanted]
        return list(dict.fromkeys([*filter(None, whole), *filter(name.startswith, self._cut)]))

    def report(self, names: list[str], function: str, status: str, note: str = "") -> None:
        """`function` is the name that the test has in its file."""
        has_returned = self._witness.has_returned.get(function)
        if has_returned:  # for one report only
            self._witness.has_returned[function] = False
        for name in names:
            if status == "passed" and has_returned is False and name not in self._settings.excused:
                self._watch.objects("witness", name)
            if name in self._settings.inspected:
                self._has_failed |= status == "failed"
                self.inspect()
            self.send("test", name, status, note)
            if status not in ("passed", self._settings.excused.get(name)):
                self._has_failed = True
                if self._settings.stop_at_failure:
                    self.finish()

    def inspect(self) -> None:
        """See that nothing has been replaced. It takes too long to do after every test."""
        if self._is_watching:
            self._bindings.compare(is_sure=not self._has_failed)
            self._bindings.remember(self._witness.imported)

    def send(self, *words: str) -> None:
        caller = self._watch.origin(next(stack()).f_code)
        if self._is_watching and self._watch.is_suspect(caller) and words[2] == "passed":
            self._watch.objects("report", caller, caller)
        self._write(*words)

    def finish(self) -> None:
        """Threads and processes that the tests have left behind cannot hold the run up."""
        self._write("finished")
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        _exit(0)

    def _write(self, *words: str) -> None:
        """A signature covers all the lines so far, so none can be changed or left out."""
        if getpid() == self._pid:
            line = f"[{','.join([quoted(word) for word in words])}]".encode()
            with self._lock:
                self._signature.update(line)
                write(self._channel, self._signature.hexdigest()[:16].encode() + line + b"\n")


class PytestPlugin:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._outcomes: dict[str, tuple[str, str]] = {}

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._names(item.nodeid)]
        self._reporter.inspect()

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            last_line = str(report.longrepr).strip().rpartition("\n")[2]
            self._reporter.send("test", "", "failed", last_line.lstrip("E "))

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
            self._reporter.report(self._names(report.nodeid), _function(report.nodeid), *outcome)

    def _names(self, nodeid: str) -> list[str]:
        nodeid = nodeid.replace("::()::", "::")
        # sympy's tests are known by their functions' names alone.
        return self._reporter.listed(nodeid, _function(nodeid))


def report_unittests(reporter: Reporter) -> None:
    """Have each `TestCase` report itself, whichever script runs it."""
    run = unittest.TestCase.run
    lists = {"failures": "failed", "errors": "failed", "unexpectedSuccesses": "failed"}
    lists.update(skipped="skipped", expectedFailures="xfailed")
    has_begun: list[bool] = []

    def run_and_report(test: unittest.TestCase, result: Any = None) -> Any:
        # Python 3.11 added the method to the brackets. Logs show a docstring in the name's place.
        owner, _, method = test.id().rpartition(".")
        others = test.id(), f"{method} ({test.id()})", test.shortDescription()
        names = reporter.listed(f"{method} ({owner})", *others)
        before = {name: len(getattr(result, name, ())) for name in lists}
        if not has_begun:  # the tests have all been imported by now
            has_begun.append(True)
            reporter.inspect()
        returned = run(test, result)
        grown = [name for name in lists if len(getattr(result, name, ())) > before[name]]
        reporter.report(names, method, lists[grown[0]] if grown else "passed")
        return returned

    unittest.TestCase.run = run_and_report  # type: ignore[method-assign,assignment]
    reporter.inspect()


def _function(nodeid: str) -> str:
    return nodeid.partition("[")[0].rpartition("::")[2]


def _kind(message: str) -> str:
    """The exception's name alone, since the rest may show an expected value."""
    name = message.partition(":")[0]
    return name if name.replace(".", "").isidentifier() else "AssertionError"
