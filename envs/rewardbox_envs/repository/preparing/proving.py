"""Showing that a task's tests fail as it is, and pass with the real change, and do so again."""

import dataclasses
from collections.abc import Mapping

from rewardbox.sandbox import Outcome, Sandbox
from rewardbox_envs.repository.cache import Proof, limit_for_a_test
from rewardbox_envs.repository.grading import end_of_log, unfinished
from rewardbox_envs.repository.preparing.tools import Unusable
from rewardbox_envs.repository.project_tests import ProjectTests, reports_in
from rewardbox_envs.repository.settings import TestStatus
from rewardbox_envs.repository.task import RepositoryTask


def prove(
    task: RepositoryTask, suite: ProjectTests, real: Mapping[str, str], sandbox: Sandbox
) -> Proof:
    """`suite` runs the task's tests, or all in its files if it lists none. Raises `Unusable`."""
    first = suite.run(sandbox, real, timed=True)
    after = _statuses(first)
    if ending := unfinished(first):
        raise Unusable(f"with the real change, {ending[1]}: {end_of_log(first)}")
    if task.timeout == "auto":  # a test may well hang until it is mended
        suite = dataclasses.replace(suite, timeout=limit_for_a_test(first.slowest_case_seconds))
    to_mend = list(task.fail_to_pass)
    to_keep = [test for test in task.pass_to_pass if not _is_in_no_file(test, suite)]
    if not to_mend:
        if "passed" not in after.values():
            raise Unusable(f"no test passes with the real change: {end_of_log(first)}")
        before = _statuses(suite.run(sandbox, {}))
        passing = [test for test, status in after.items() if status == "passed"]
        to_mend = [test for test in passing if before.get(test, "failed") == "failed"]
        to_keep = [test for test in passing if before.get(test) == "passed"]
        if not to_mend:
            raise Unusable("no test goes from failing to passing")
    _check_real_change(first, to_mend, to_keep)

    listed = dataclasses.replace(suite, tests=[*to_mend, *to_keep])
    again = _statuses(listed.run(sandbox, real))
    if flaky := [test for test in listed.tests if again.get(test) != after[test]]:
        raise Unusable(f"{_some(flaky)} flaky with the real change")
    # All are run, as they will be for an answer: a test may fail alone, and pass after others.
    befores = [_statuses(listed.run(sandbox, {})) for _ in range(2)]
    # Some may pass already, where the dataset's machine differed. One that fails is enough.
    failing = [{test for test in to_mend if run.get(test) != after[test]} for run in befores]
    if flaky := sorted(failing[0] ^ failing[1]):
        raise Unusable(f"{_some(flaky)} flaky without the real change")
    if not failing[0]:
        raise Unusable("its tests pass without the real change")
    return Proof(
        fail_to_pass=[test for test in to_mend if test in failing[0]],
        pass_to_pass=[test for test in listed.tests if test not in failing[0]],
        excused={test: after[test] for test in listed.tests if after[test] != "passed"},
        slowest_seconds=first.slowest_case_seconds,
    )


def _check_real_change(outcome: Outcome, to_mend: list[str], to_keep: list[str]) -> None:
    reports = reports_in(outcome)
    tests = [*to_mend, *to_keep]
    if absent := [test for test in tests if test not in reports]:
        cause = reports[""].note if "" in reports else end_of_log(outcome)
        raise Unusable(f"{_some(absent)} not run with the real change: {cause}")
    if failed := [test for test in tests if reports[test].status == "failed"]:
        raise Unusable(f"{_some(failed)} failing with the real change: {end_of_log(outcome)}")
    if skipped := [test for test in to_mend if reports[test].status == "skipped"]:
        raise Unusable(f"{_some(skipped)} skipped with the real change: a package may be missing")


def _is_in_no_file(test: str, suite: ProjectTests) -> bool:
    """SWE-bench has a few that it read from what a test printed, in a run of pytest of its own."""
    return ".py::" in test and test.partition("::")[0] not in suite.files


def _statuses(outcome: Outcome) -> dict[str, TestStatus]:
    return {test: report.status for test, report in reports_in(outcome).items() if test}


def _some(tests: list[str]) -> str:
    return f"{tests[0]} and {len(tests) - 1:,} more are" if tests[1:] else f"{tests[0]} is"
