"""A file as statements, and the runs of them that another version changes."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity.code.languages import Reader
from rewardbox_envs.patch.similarity.matching import as_characters, differences, edited_places

Statement = tuple[str, ...]

_OPENS_A_BLOCK, _CLOSES_A_BLOCK = ("{",), ("}",)
_THE_FILE = -1
_TO_READ_A_CHARACTER, _FOR_A_CHANGE = 1500, 30_000  # in the budget's units, with later work on it


class Change(NamedTuple):
    """A run of the old statements, which may be empty, and what replaces it.

    Attributes:
        written: The places of the tokens that are new, counted through all of `new`.
        owners: The functions, classes and the like that the run is in, each by its first statement.
    """

    start: int
    end: int
    new: list[Statement]
    written: set[int]
    owners: set[int]


class OldFile:
    """A file before any change."""

    def __init__(self, text: str, reader: Reader) -> None:
        self.reader = reader
        cut = reader.statements(text)
        self._known = {statement: tuple(reader.tokens(statement)) for statement in set(cut)}
        self.statements = [*filter(None, map(self._known.get, cut))]
        self._owners = [*self._owner_of_each()]

    def read(self, version: str, budget: Budget | None = None) -> list[Statement]:
        """The statements of another version, or none if too much of it is new for the budget."""
        cut = self.reader.statements(version)
        new = set(cut).difference(self._known)
        if budget and not budget.allows(_TO_READ_A_CHARACTER * sum(map(len, new))):
            return []
        known = self._known | {statement: tuple(self.reader.tokens(statement)) for statement in new}
        return [*filter(None, map(known.get, cut))]

    def changes_to(self, version: list[Statement], budget: Budget) -> list[Change]:
        changes = []
        for start, end, new_start, new_end in differences(self.statements, version, budget):
            budget.spend(_FOR_A_CHANGE)
            new = version[new_start:new_end]
            old_text, new_text = as_characters(
                tokens_in(self.statements[start:end]), tokens_in(new)
            )
            if old_text != new_text:
                _, written = edited_places(old_text, new_text, budget)
                changes.append(Change(start, end, new, written, self._owners_of(start, end)))
        return changes

    def _owners_of(self, start: int, end: int) -> set[int]:
        """A definition's first statement is in it, as well as in what is around it."""
        heads = {head for head in self._owners[start + 2 : end + 2] if start <= head < end}
        return {*self._owners[start : max(end, start + 1)], *heads}

    def _owner_of_each(self) -> Iterator[int]:
        """And of the file's end, where code can be added too."""
        unclosed = [_THE_FILE]
        for place, statement in enumerate(self.statements):
            yield unclosed[-1]
            if statement == _OPENS_A_BLOCK:
                defines = place and self.reader.definition.match(
                    " ".join(self.statements[place - 1])
                )
                unclosed.append(place - 1 if defines else unclosed[-1])
            elif statement == _CLOSES_A_BLOCK and len(unclosed) > 1:
                unclosed.pop()
        yield unclosed[-1]


class Rivals(NamedTuple):
    """The answer's changes to one file, and the real ones."""

    old: list[Statement]
    made: list[Change]
    real: list[Change]


def tokens_in(statements: Iterable[Statement]) -> list[str]:
    return [*itertools.chain.from_iterable(statements)]
