"""A dataset in which some rows are for other rewards."""

from collections.abc import Sequence
from typing import Any, TypeVar

from rewardbox.environment import Environment
from rewardbox.errors import ForeignRow, TooManyUnscored
from rewardbox.tasks.lookup.found import Found

T = TypeVar("T")

# Where one row in twenty is ours, this many others come first once in 28,000 runs.
_MAX_ROWS_BEFORE_OURS = 200


def is_surely_ours(found: Found) -> bool:
    """Whether a row has a task, and not just a label that another reward could as well score."""
    task = found.task
    return isinstance(task, Environment) and (found.member is not None or not task.fits_any_label)


class OurRows:
    """The rows of one call that are ours.

    Attributes:
        found: Their tasks.
        size: How many rows the whole call has.
    """

    def __init__(self, found: Sequence[Found]) -> None:
        self._is_ours = [not isinstance(each.task, ForeignRow) for each in found]
        self.found, self.size = self.of(found), len(found)

    def of(self, values: Sequence[T]) -> list[T]:
        """Our part of a list that has an item for each row."""
        return [value for value, is_ours in zip(values, self._is_ours, strict=True) if is_ours]

    def spread(self, values: Sequence[T]) -> list[T | None]:
        """An item for each row, from one for each of ours."""
        ours = iter(values)
        return [next(ours) if is_ours else None for is_ours in self._is_ours]


class ForeignWatch:
    """Raises if no row turns out to be ours, since then the dataset is in the wrong layout."""

    def __init__(self) -> None:
        self._has_met_ours, self._rows = False, 0
        self._prompts: set[str] = set()

    def add(self, found: Sequence[Found], prompts: Sequence[Any] | None) -> None:
        self._has_met_ours |= any(not isinstance(each.task, ForeignRow) for each in found)
        if self._has_met_ours or not found:
            return
        # A new prompt's whole group is one row. Once prompts come round again, each repeat counts.
        texts = [repr(prompt) for prompt in prompts or ()]
        repeats = sum(text in self._prompts for text in texts) if texts else len(found)
        self._rows += repeats + len(set(texts) - self._prompts)
        self._prompts.update(texts)
        if self._rows >= _MAX_ROWS_BEFORE_OURS:
            raise TooManyUnscored(
                f"none of the first {self._rows} rows holds a task for this reward. "
                f"The latest cause: {str(found[-1].task)!r}"
            )
