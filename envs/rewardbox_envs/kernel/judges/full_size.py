"""What the task's full size shows of an answer, and the larger sizes that it has to be run at."""

from collections.abc import Iterator
from typing import NamedTuple

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.judges.calls import Call, Calls
from rewardbox_envs.kernel.judges.reports import Part, Surveyed, Use
from rewardbox_envs.kernel.judges.trials import Size

_MOST_SIZES = 3


class _Option(NamedTuple):
    size: Size
    parts: set[Part]
    seconds: float

    def worth(self) -> tuple[int, int, float]:
        """A kernel outweighs any parts of others."""
        return len(_kernels_in(self.parts)), len(self.parts), -self.seconds


def choose_larger(
    ladders: list[list[Size]], calls: Calls, wanted: set[Part], most_seconds: float
) -> list[Size]:
    """The cheapest sizes that run most of the wanted parts of an answer's kernels."""
    traced = [[*_traced(ladder, calls)] for ladder in ladders]
    options = [option for each in traced for option in _options(each, calls, wanted, most_seconds)]
    # The dearest go first, for as long as the rest still run all that they did.
    for option in sorted(options, key=lambda option: -option.seconds):
        others = [other for other in options if other is not option]
        if option.parts <= {part for other in others for part in other.parts}:
            options = others
    best = sorted(options, key=_Option.worth, reverse=True)[:_MOST_SIZES]
    return [option.size for option in best]


def check(full: Surveyed, unrun: set[Part], whole_uses: set[Use]) -> None:
    """What covered a whole tensor at every smaller size must be able to at the full size."""
    for use, problem in full.shortfalls:
        if use in whole_uses:
            raise AnswerFailed("wrong", problem)
    if kernels := _kernels_in(unrun):
        problem = "is launched only at sizes too large for a CPU, so it cannot be checked"
        raise AnswerFailed(
            "error", f"`{min(kernels)}` {problem}: use the same kernels at all sizes"
        )


def _traced(ladder: list[Size], calls: Calls) -> Iterator[Call]:
    for size in ladder:
        try:
            [call] = calls.trace(size)
        except AnswerFailed:  # it may refuse a size that the task does not have
            continue
        if call.is_cut:
            return
        yield call


def _options(
    ladder: list[Call], calls: Calls, wanted: set[Part], most_seconds: float
) -> Iterator[_Option]:
    for call in ladder:
        try:
            found = calls.survey(call)
        except AnswerFailed:  # or not compile there
            continue
        if found.seconds > most_seconds:
            return
        yield _Option(call.size, wanted.intersection(found.parts), found.seconds)
        if wanted.issubset(found.parts):
            return


def _kernels_in(parts: set[Part]) -> set[str]:
    return {kernel for kernel, part, _ in parts if not part}
