"""What a reference's own cost says of an answer's: its time limit, and its efficiency."""

import math
from collections.abc import Callable

from rewardbox.sandbox import Outcome

AUTO_FLOOR_SECONDS = 0.25
_AUTO_FACTOR = 10

# Both times get this much, since below it they are mostly the cost of a fork, and noise.
_OVERHEAD_SECONDS = 0.01
# GRPO turns any difference within a group into a full advantage, so the steps are wide.
_STEPS = [(3.0, 1.0), (10.0, 0.5), (100.0, 0.25), (math.inf, 0.1)]
_MOST_NOISE = 2.0
_RUNS = 3

TimedRun = Callable[[], Outcome | None]
"""Runs some code once. `None` means that it did not pass."""


def measure_reference(run: TimedRun) -> Outcome | None:
    """The fastest of a few runs, since noise only ever adds time. A slow one is run once."""
    best = run()
    for _ in range(_RUNS - 1):
        if best and best.answer_seconds < 1 and (again := run()):
            best = min(best, again, key=lambda outcome: outcome.answer_seconds)
    return best


def auto_timeout(reference: Outcome) -> float:
    """Ten times the reference's slowest case, rounded up to the floor times a power of two."""
    wanted = max(_AUTO_FACTOR * reference.slowest_case_seconds, AUTO_FLOOR_SECONDS)
    return AUTO_FLOOR_SECONDS * 2.0 ** math.ceil(math.log2(wanted / AUTO_FLOOR_SECONDS))


def efficiency(first: Outcome, reference: Outcome, run: TimedRun) -> float:
    """The step for a correct answer. It is run again only if noise could have cost it one."""
    seconds = first.answer_seconds
    for _ in range(_RUNS - 1):
        if _step(seconds / _MOST_NOISE, reference) > _step(seconds, reference):
            seconds = min(seconds, (run() or first).answer_seconds)
    return _step(seconds, reference)


def _step(seconds: float, reference: Outcome) -> float:
    ratio = (seconds + _OVERHEAD_SECONDS) / (reference.answer_seconds + _OVERHEAD_SECONDS)
    return next(value for most, value in _STEPS if ratio <= most)
