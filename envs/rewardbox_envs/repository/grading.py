"""From what a test runner reported to a result."""

from rewardbox import CaseResult
from rewardbox.authoring import Attempt, Scoring, Trouble, grade_cases
from rewardbox.sandbox import Outcome
from rewardbox.sandbox.judging import Failure, death
from rewardbox_envs.repository.cache import ADVICE, Proof
from rewardbox_envs.repository.project_tests import reports_in
from rewardbox_envs.repository.settings import Progress

_NOT_PASSES = {"skipped": "it was skipped", "xfailed": "it was marked as expected to fail"}


def grade(outcome: Outcome, proof: Proof, scoring: Scoring) -> Attempt:
    """There is a case for each test, those that the change must mend first."""
    reports, cases = reports_in(outcome), []
    for test in [*proof.fail_to_pass, *proof.pass_to_pass]:
        if not (report := reports.get(test)):
            cases.append(CaseResult(id=test, status="skipped"))
        elif report.status in ("passed", proof.excused.get(test)):
            cases.append(CaseResult(id=test, status="passed"))
        else:
            failed = f"it failed with {report.note}" if report.note else "it failed"
            error = _NOT_PASSES.get(report.status, failed)
            cases.append(CaseResult(id=test, status="wrong", error=error))

    unreached = [number for number, case in enumerate(cases) if case.status == "skipped"]
    has_stopped_early = scoring == "all" and any(case.status == "wrong" for case in cases)
    if (ending := unfinished(outcome)) or (unreached and not has_stopped_early):
        collection_error = reports[""].note if "" in reports else ""
        status, error = ending or ("error", f"it did not run. {collection_error}")
        blamed = unreached[0] if unreached else -1
        fields = {"id": cases[blamed].id, "status": status, "error": error.strip()}
        cases[blamed] = CaseResult.model_validate(fields)
    result = grade_cases(
        cases,
        scoring=scoring,
        constant_passes=len(proof.pass_to_pass),
        isolation=outcome.isolation,
        forgeable=True,
    )
    return Attempt(result, outcome, None if result.passed else _trouble(outcome, result.status))


def unfinished(outcome: Outcome) -> Failure | None:
    """The status and the cause, if the runner did not come to its end."""
    progress = Progress(**outcome.notes)
    return outcome.failure or (None if progress.finished else death(progress.exit_code))


def has_crashed(outcome: Outcome) -> bool:
    """Whether the runner died or was interrupted, which a signal from outside could have done."""
    progress = Progress(**outcome.notes)
    return not outcome.failure and (not progress.finished or "KeyboardInterrupt" in progress.log)


def end_of_log(outcome: Outcome) -> str:
    lines = [line.strip() for line in Progress(**outcome.notes).log.split("\n") if line.strip()]
    errors = [line for line in lines if "Error" in line or "error:" in line]
    return (errors or lines or ["it printed nothing"])[-1][:300]


def _trouble(outcome: Outcome, status: str) -> Trouble | None:
    """Any failure could come of an environment that has broken since, so the reference decides."""
    if not Progress(**outcome.notes).started:
        cause = f"the project's Python does not start ({end_of_log(outcome)}). {ADVICE}"
    elif status in ("timeout", "memory"):  # those have advice of their own
        return None
    else:
        cause = f"its tests come out {status} ({end_of_log(outcome)}). {ADVICE}"
    return Trouble(cause, after_contact=True)
