"""What the task's full size shows of an answer, and the larger sizes that it has to be run at."""

import contextlib
import itertools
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


class Difference(NamedTuple):
    """Something that the full size does and no run did, or the other way round."""

    is_new: bool
    clause: str

    def adds_to(self, kernel: str) -> bool:
        """Whether it is one more operation there. That saves no time, so no cheat needs it."""
        return self.is_new and self.clause.startswith(f"`{kernel}` computes")


Wanted = set[Part | Difference]


def differences(full: Surveyed, runs: list[Surveyed], *, is_cut: bool) -> set[Difference]:
    new = set(full.deeds).difference(*(run.deeds for run in runs))
    habits = set.intersection(*({*run.habits} - {*run.sized} for run in runs))
    given_up = set() if is_cut else habits - {*full.habits}
    return {Difference(True, each) for each in new} | {Difference(False, c) for c in given_up}


class _Option(NamedTuple):
    size: Size
    shown: Wanted
    seconds: float

    def worth(self) -> tuple[int, int, float]:
        """A difference outweighs any parts of kernels, since it would fail the answer."""
        decisive = sum(isinstance(each, Difference) for each in self.shown)
        return decisive, len(self.shown), -self.seconds


def choose_larger(
    ladders: list[list[Size]], calls: Calls, wanted: Wanted, most_seconds: float
) -> list[Size]:
    """The cheapest sizes that show most of what is wanted."""
    traced = [[*_traced(ladder, calls)] for ladder in ladders]
    options = [option for each in traced for option in _options(each, calls, wanted, most_seconds)]
    # The dearest go first, for as long as the rest still show all that they did.
    for option in sorted(options, key=lambda option: -option.seconds):
        others = [other for other in options if other is not option]
        if option.shown <= {each for other in others for each in other.shown}:
            options = others
    best = sorted(options, key=_Option.worth, reverse=True)[:_MOST_SIZES]
    return [option.size for option in best]


def has_more_steps_when_larger(ladders: list[list[Size]], calls: Calls, steps: int) -> bool:
    for size in itertools.chain(*ladders):
        with contextlib.suppress(AnswerFailed):
            if len(calls.trace(size)[0].plan["steps"]) > steps:
                return True
    return not any(ladders)


def check(full: Surveyed, unexplained: set[Difference], whole_uses: set[Use]) -> None:
    """What covered a whole tensor at every smaller size must be able to at the full size."""
    for use, problem in full.shortfalls:
        if use in whole_uses:
            raise AnswerFailed("wrong", problem)
    if unexplained:
        is_new, clause = min(unexplained, key=lambda d: (not d.is_new, len(d.clause), d))
        when = "it is new that" if is_new else "it is no longer so that"
        fix = "do the same work as at the sizes that a CPU can run"
        raise AnswerFailed("wrong", f"{when} {clause}: {fix}")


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
    ladder: list[TracedCall], calls: Calls, wanted: Wanted, most_seconds: float
) -> Iterator[_Option]:
    for call in ladder:
        try:
            found = calls.survey(call)
        except AnswerFailed:  # or not compile there
            continue
        if found.seconds > most_seconds:
            return
        yield _Option(call.size, shown := {w for w in wanted if _shows(found, w)}, found.seconds)
        if shown == wanted:
            return


def _shows(found: Surveyed, wanted: Part | Difference) -> bool:
    if not isinstance(wanted, Difference):
        return wanted in found.parts
    if wanted.is_new:
        return wanted.clause in found.deeds
    return wanted.clause not in found.habits or wanted.clause in found.sized
