"""How many of an answer's edits to tokens are the real ones, at the very places."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity.blend.changes import Change, Rivals, Statement, tokens_in
from rewardbox_envs.patch.similarity.matching import as_characters, edited_places

_WIDEST_GAP = 6  # in statements, between the changes of one region
_FOR_DELETING_TOO_MUCH = 0.1


class Tally(NamedTuple):
    """Counts of tokens that are inserted or deleted."""

    right: float
    extra: int
    missed: int

    @property
    def share(self) -> float:
        """Precision times recall."""
        right, extra, missed = self
        return right**2 / ((right + extra) * (right + missed)) if right else 0.0


@dataclass
class _Region:
    """Changes that are compared as one, since a diff can cut the same edit in several ways."""

    start: int
    end: int
    owners: set[int] = field(default_factory=set)
    made: list[Change] = field(default_factory=list)
    real: list[Change] = field(default_factory=list)

    def takes(self, change: Change) -> bool:
        gap = change.start - self.end
        return gap <= 0 or (gap <= _WIDEST_GAP and not self.owners.isdisjoint(change.owners))

    def tokens_after(self, changes: list[Change], old: list[Statement]) -> list[str]:
        statements, place = [], self.start
        for change in changes:
            statements += old[place : change.start] + change.new
            place = change.end
        return tokens_in(statements + old[place : self.end])


def tally(files: Iterable[Rivals], budget: Budget) -> Tally:
    each = [_tally(region, file.old, budget) for file in files for region in _regions(file)]
    return Tally(*map(sum, zip(Tally(0, 0, 0), *each, strict=True)))


def _regions(file: Rivals) -> list[_Region]:
    sides = [(change, True) for change in file.made] + [(change, False) for change in file.real]
    regions: list[_Region] = []
    for change, is_made in sorted(sides, key=lambda side: (side[0].start, side[0].end)):
        if not regions or not regions[-1].takes(change):
            regions.append(_Region(change.start, change.end))
        region = regions[-1]
        region.end = max(region.end, change.end)
        region.owners |= change.owners
        (region.made if is_made else region.real).append(change)
    return regions


def _tally(region: _Region, old: list[Statement], budget: Budget) -> Tally:
    versions = (region.tokens_after(changes, old) for changes in ([], region.made, region.real))
    before, made, real = as_characters(*versions)
    deleted, inserted = edited_places(before, made, budget)
    to_delete, to_insert = edited_places(before, real, budget)
    ours, theirs = len(deleted) + len(inserted), len(to_delete) + len(to_insert)
    apart = sum(map(len, edited_places(made, real, budget)))
    shared = 0 if budget.ran_out else (ours + theirs - apart) // 2
    rightly_deleted = min(len(deleted & to_delete), shared)
    rightly_inserted = min(shared - rightly_deleted, len(inserted), len(to_insert))
    # To delete takes only knowing the place, so it earns as far as what should stand there does.
    if to_insert:
        earned = min(rightly_deleted, len(to_delete) * rightly_inserted / len(to_insert))
    else:
        earned = rightly_deleted * (1 if len(deleted) <= len(to_delete) else _FOR_DELETING_TOO_MUCH)
    right = rightly_inserted + earned
    shared = rightly_deleted + rightly_inserted
    return Tally(right, ours - shared, theirs - shared)
