"""Which of a program's cases to try first, where the first failure ends the run."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rewardbox_envs.programs.settings import in_order
from rewardbox_envs.python.judging.verdicts import PASSED

_ALIKE_BYTES = 4096  # inputs up to this size cost about the same
_MOST_LEADING = 8
# Before these, another order would save too little to be worth feedback that varies.
_CASES_WORTH_SAVING, _SECONDS_WORTH_SAVING = 16, 0.1


class CaseOrder:
    """Small inputs come first, and before them the cases that have caught earlier answers.

    Attributes:
        usual: The numbers of all cases, in the order for a task that has seen no answer.
        leading: The numbers of those that go before them.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self._sizes = sizes
        self.usual = sorted(range(len(sizes)), key=self._size_class)
        self.leading: tuple[int, ...] = ()
        self._catches: Counter[int] = Counter()

    def as_listed(self, verdicts: list[Any], leading: Sequence[int], seconds: float) -> list[Any]:
        """Learn from a run, and put its verdicts in the task's order, with `None` for the rest."""
        by_case = dict(zip(in_order(self.usual, leading), verdicts, strict=False))
        case, last = next(reversed(by_case.items()))
        if last != PASSED and last[0] in ("wrong", "error"):  # a limit is never cheap to reach
            self._note_catch(case, len(verdicts) - 1, seconds)
        return [by_case.get(number) for number in range(len(self._sizes))]

    def _note_catch(self, case: int, passed_before: int, seconds: float) -> None:
        is_late = passed_before >= _CASES_WORTH_SAVING or seconds >= _SECONDS_WORTH_SAVING
        if case in self.leading or (passed_before and is_late):
            catches = self._catches = self._catches + Counter([case])  # workers share it
            best = [case for case, _ in catches.most_common(_MOST_LEADING)]
            self.leading = tuple(sorted(best, key=self._size_class))

    def _size_class(self, case: int) -> int:
        return (self._sizes[case] // _ALIKE_BYTES).bit_length()
