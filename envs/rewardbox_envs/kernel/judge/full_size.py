"""What the task's full size shows of an answer, and the larger sizes that it has to be run at."""

from collections.abc import Iterator
from typing import NamedTuple

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange.replies import Part, Surveyed, Use
from rewardbox_envs.kernel.exchange.trials import Size
from rewardbox_envs.kernel.judge.calls import Calls, TracedCall
from rewardbox_envs.kernel.judge.children import Children

_MOST_SIZES = 3
_MOST_KEPT = 6  # larger sizes, with their trials


class LargerSizes:
    """The reference is asked for them only when an answer needs them."""

    def __init__(self, base: Size) -> None:
        self._base = base
        self._ladders: list[list[Size]] | None = None
        self._drawn: dict[str, list[Size]] = {}

    def ladders(self, children: Children) -> list[list[Size]]:
        """Their outlines, each list in growing order."""
        if self._ladders is None:
            children.start("reference")
            self._ladders = children.ask("ladders", base=self._base.values)
        return self._ladders

    def drawn(self, outlines: list[Size], children: Children) -> list[Size]:
        """The same sizes with a trial each, leaving out any at which the reference fails."""
        keys = {str(outline.values): outline.values for outline in outlines}
        if len(self._drawn.keys() | keys) > _MOST_KEPT:
            self._drawn.clear()
        for key in keys.keys() - self._drawn.keys():
            children.start("reference")
            self._drawn[key] = children.ask("draw", values=keys[key])
        return [size for key in keys for size in self._drawn[key]]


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


def _traced(ladder: list[Size], calls: Calls) -> Iterator[TracedCall]:
    for size in ladder:
        try:
            [call] = calls.trace(size)
        except AnswerFailed:  # it may refuse a size that the task does not have
            continue
        if call.is_cut:
            return
        yield call


def _options(
    ladder: list[TracedCall], calls: Calls, wanted: set[Part], most_seconds: float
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
