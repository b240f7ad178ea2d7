"""How far an answer's changes look like the real ones nearby. Many a right fix is not the same."""

import keyword
import math
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity.blend.changes import Change, Rivals, Statement

_DOES_NOTHING = ("pass", ";")
_KEYWORDS = frozenset(keyword.kwlist)  # the commonest ones are those of every language
_FOR_A_PAIR_OF_CHANGES = 10_000  # in the budget's units

# A change's nearness to another falls to a quarter at this many statements, or sooner in a small
# file. It is multiplied by the other two where they apply.
_REACH, _REACH_IN_A_SMALL_FILE = 10, 1 / 4
_IN_ANOTHER_DEFINITION, _REWRITING_OTHER_STATEMENTS = 0.05, 0.05


class Resemblance(NamedTuple):
    """Overlaps, each from 0 to 1.

    Attributes:
        phrases: Of the new words, and of each new token with the token before it.
        names: Of the words in the statements that are written or changed.
    """

    phrases: float
    names: float


class Bags(NamedTuple):
    """What one change has for each overlap."""

    phrases: Counter[Hashable]
    names: Counter[Hashable]


def resemblance(
    files: list[Rivals], real_bags: list[list[Bags]], budget: Budget, *, default: float
) -> Resemblance:
    """An overlap is `default` if the real change has nothing of its sort, as in a deletion."""
    shared = [0.0] * len(Resemblance._fields)
    all_made, all_real = [0] * len(shared), [0] * len(shared)
    for file, real in zip(files, real_bags, strict=True):
        if not budget.allows(_FOR_A_PAIR_OF_CHANGES * len(file.made) * len(file.real)):
            return Resemblance(0, 0)
        made = [bags_of(change, file.old) for change in file.made]
        nearest_first = _pairs(file)
        for kind in range(len(shared)):
            ours, theirs = ([bags[kind].copy() for bags in side] for side in (made, real))
            all_made[kind] += sum(bag.total() for bag in ours)
            all_real[kind] += sum(bag.total() for bag in theirs)
            shared[kind] += _share_out(ours, theirs, nearest_first)
    overlaps = (
        both / math.sqrt(max(ours, 1) * theirs) if theirs else default
        for both, ours, theirs in zip(shared, all_made, all_real, strict=True)
    )
    return Resemblance(*overlaps)


def bags_of(change: Change, old: list[Statement]) -> Bags:
    """A copy of a statement nearby says nothing, so it is left out."""
    reach = 2 * len(change.new)
    says_nothing = {_DOES_NOTHING, *old[max(change.start - reach, 0) : change.end + reach]}
    phrases: Counter[Hashable] = Counter()
    names: Counter[Hashable] = Counter()
    first = 0
    for statement in change.new:
        written = [at for at in range(len(statement)) if first + at in change.written]
        first += len(statement)
        if statement in says_nothing:
            continue
        names.update(token for token in statement if _is_a_word(token))
        phrases.update(statement[at] for at in written if _is_a_word(statement[at]))
        pairs = (statement[at - 1 : at + 1] for at in written if at)
        phrases.update(pair for pair in pairs if pair[1] != ";" and any(map(_is_a_word, pair)))
    return Bags(phrases, names)


def _is_a_word(token: str) -> bool:
    return (token[0].isalnum() or token[0] == "_") and token not in _KEYWORDS


def _pairs(file: Rivals) -> list[tuple[float, int, int]]:
    """The nearness of each of the answer's changes to each real one, with their numbers."""
    reach = min(_REACH, max(len(file.old), 1) * _REACH_IN_A_SMALL_FILE)
    pairs = [
        (_nearness(made, real, reach), i, j)
        for i, made in enumerate(file.made)
        for j, real in enumerate(file.real)
    ]
    return sorted(pairs, reverse=True)


def _nearness(made: Change, real: Change, reach: float) -> float:
    if made.adds_a_definition and real.adds_a_definition and made.owners == real.owners:
        return 1.0
    gap = max(made.start - real.end, real.start - made.end)
    nearness = 1 / (1 + (max(gap, 0) / reach) ** 2) ** 2
    if made.owners.isdisjoint(real.owners):
        nearness *= _IN_ANOTHER_DEFINITION
    if gap >= 0 and made.start < made.end and real.start < real.end:
        nearness *= _REWRITING_OTHER_STATEMENTS
    return nearness


def _share_out(
    ours: list[Counter[Hashable]],
    theirs: list[Counter[Hashable]],
    nearest_first: list[tuple[float, int, int]],
) -> float:
    """Takes out of the bags what they share, so that each item is counted once."""
    total = 0.0
    for nearness, i, j in nearest_first:
        if not ours[i].keys().isdisjoint(theirs[j].keys()):
            shared = ours[i] & theirs[j]
            ours[i] -= shared
            theirs[j] -= shared
            total += nearness * shared.total()
    return total
