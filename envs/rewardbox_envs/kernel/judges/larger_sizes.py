"""Choosing, from an answer's own launches, the larger sizes that it has to be run at."""

from collections.abc import Callable
from typing import Any, TypeVar

from rewardbox.sandbox.judging import AnswerFailed

_MOST_SIZES = 3
_SHARE_FOR_ONE = 1 / 4  # of the time that there is to spare

Call = TypeVar("Call")


def choose_larger(
    ladders: list[list[Call]], survey: Callable[[Call], Any], wanted: set[str], spare_seconds: float
) -> list[Call]:
    """The calls that run most of the wanted parts of its kernels. A kernel outweighs any parts.

    Args:
        ladders: Each has calls at ever larger sizes.
        survey: Gives the `parts` that a call runs, and the `seconds` that it would take.
    """
    options: list[tuple[Call, set[str], float]] = []
    for ladder in ladders:
        for call in ladder:
            try:
                found = survey(call)
            except AnswerFailed:  # it may not compile at a size that the task does not have
                continue
            if found["seconds"] > _SHARE_FOR_ONE * spare_seconds:
                break
            options.append((call, wanted.intersection(found["parts"]), found["seconds"]))
            if options[-1][1] == wanted:
                break
    # The dearest go first, for as long as the rest still run all that they did.
    options.sort(key=lambda option: -option[2])
    for option in [*options]:
        if option[1] <= {part for other in options if other is not option for part in other[1]}:
            options = [other for other in options if other is not option]
    return [call for call, _, _ in sorted(options, key=_worth, reverse=True)[:_MOST_SIZES]]


def _worth(option: tuple[Any, set[str], float]) -> tuple[int, int, float]:
    _, parts, seconds = option
    return sum(map(str.isidentifier, parts)), len(parts), -seconds
