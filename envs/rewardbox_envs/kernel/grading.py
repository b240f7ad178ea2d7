"""From a judge's report to a result."""

import math
from typing import Any

from rewardbox import CaseResult, Result
from rewardbox_envs.kernel.report import Report

SPEED_STEP = 1.1

_CREDIT_FOR_EACH_STAGE = 0.1
_ESTIMATE_STEP = 3
_STEPS_BELOW_TORCH = 3  # an estimate that is this much slower earns nothing for speed
_NO_ESTIMATE = (
    "It is correct. Its work cannot be counted, so there is no speed term. That needs at most "
    "1,000 steps, loops whose lengths and turns can be foreseen, and a reference that reads no "
    "tensor's values."
)


def grade(
    report: Report, names: tuple[str, ...], trials: int, max_speedup: float, *, is_staged: bool
) -> Result:
    """`names` are those of the task's components."""
    if report.fault:
        return Result.unscored(report.fault)
    status: Any
    status, feedback = report.failure or ("passed", "")
    compiled = report.compiled and not report.cheats
    components = dict.fromkeys(names, 0.0) | {"compiled": float(compiled)}
    score = _CREDIT_FOR_EACH_STAGE * (1 + report.ran) if is_staged and compiled else 0.0
    if status == "passed":
        score = components["correctness"] = 1.0
        feedback = "It is correct. It was not timed, so there is no speed term."
        if "estimated_speedup" in names:
            feedback = _NO_ESTIMATE
            if report.milliseconds:
                speedup = report.baseline / report.milliseconds
                components["estimated_speedup"] = float(f"{speedup:.3g}")
                score += for_an_estimate(speedup, max_speedup)
                times = f"{report.milliseconds:.3g} ms, against {report.baseline:.3g} ms"
                feedback = f"It is correct, and is estimated to take {times}."
        if report.unchecked:
            feedback += f" Not checked: {report.unchecked}."
        if "kernel_share" in names:
            components["kernel_share"] = round(report.kernel_share, 4)
        if "speedup" in names:
            speedup = components["speedup"] = stepped(report.baseline / report.milliseconds)
            score += (min(max(speedup, 1), max_speedup) - 1) / (max_speedup - 1)
            feedback = f"It takes {report.milliseconds:.3g} ms, against {report.baseline:.3g} ms."
    statuses: list[Any] = ["passed"] * report.passes
    if status != "passed" and len(statuses) < trials:
        statuses.append(status)
    statuses += ["skipped"] * (trials - len(statuses))
    return Result(
        status=status,
        score=score,
        cases=tuple(CaseResult(id=f"trial_{n}", status=s) for n, s in enumerate(statuses)),
        reward_components=components,
        feedback=feedback,
        isolation=report.isolation,
        forgeable=report.forgeable,
    )


def stepped(speedup: float) -> float:
    """To a power of 1.1, towards 1, so that noise between like kernels earns nothing.

    >>> stepped(1.09), stepped(0.92), stepped(1.3)
    (1.0, 1.0, 1.21)
    """
    return float(f"{SPEED_STEP ** int(math.log(speedup, SPEED_STEP)):.3g}")


def for_an_estimate(speedup: float, max_speedup: float) -> float:
    """It rises with each tripling, since an estimate is not finer, and starts below torch's speed.

    >>> [for_an_estimate(speedup, 3) for speedup in (0.05, 0.1, 0.5, 0.6, 1.7, 1.8, 9)]
    [0.0, 0.25, 0.5, 0.75, 0.75, 1.0, 1.0]
    """
    most = max(1, round(math.log(max_speedup, _ESTIMATE_STEP))) + _STEPS_BELOW_TORCH
    return min(max(round(math.log(speedup, _ESTIMATE_STEP)) + _STEPS_BELOW_TORCH, 0), most) / most
