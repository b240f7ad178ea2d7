"""From a verdict for each case to a result."""

from collections.abc import Sequence
from typing import Literal

from rewardbox.records import CaseResult, Isolation, Result, Status

Scoring = Literal["share", "all", "balanced"]

# A limit says more than a crash, and a crash more than a wrong value.
_SEVERITY = ["timeout", "memory", "error", "wrong"]


def grade_cases(
    cases: Sequence[CaseResult],
    *,
    scoring: Scoring = "share",
    constant_passes: int = 0,
    isolation: Isolation | None = None,
    forgeable: bool = False,
) -> Result:
    """The result of a run that had these cases, of which there must be at least one.

    >>> cases = [CaseResult(id="a", status="passed"), CaseResult(id="b", status="wrong", error="2")]
    >>> result = grade_cases(cases)
    >>> result.status, result.score, result.feedback
    ('wrong', 0.5, '1 of 2 cases passed. b: 2')

    Args:
        cases: In order. Those that the run did not reach are `skipped`.
        scoring: `share` is the share passed, and `all` is all or nothing. `balanced` is the share
            above `constant_passes`.
        constant_passes: How many cases the best constant answer passes.
        isolation: As in `Result`.
        forgeable: As in `Result`.
    """
    if not cases:
        raise ValueError("there must be at least one case to grade")
    passes = [case.status for case in cases].count("passed")
    status: Status = "passed"
    score, feedback = 1.0, ""
    if passes < len(cases):
        free = constant_passes if scoring == "balanced" else 0
        earns_a_share = scoring != "all" and passes > free
        score = (passes - free) / (len(cases) - free) if earns_a_share else 0.0
        status = "wrong"
        if (worst := worst_case(cases)) and worst.status != "skipped":
            status = worst.status
            feedback = f"{passes} of {len(cases)} cases passed. {worst.id}: {worst.error or status}"
    return Result(
        status=status,
        score=score,
        cases=tuple(cases),
        reward_components={"correctness": score},
        feedback=feedback,
        isolation=isolation,
        forgeable=forgeable,
    )


def worst_case(cases: Sequence[CaseResult]) -> CaseResult | None:
    """The failed case that gives a result its status: the first of the most severe."""
    failed = [case for case in cases if case.status in _SEVERITY]
    return min(failed, key=lambda case: _SEVERITY.index(case.status), default=None)
