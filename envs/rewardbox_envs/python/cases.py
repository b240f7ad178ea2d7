"""Tasks whose score comes from the verdicts on their cases."""

import abc
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from rewardbox import CaseResult, Result
from rewardbox.authoring import Scoring, grade_cases
from rewardbox.sandbox import Outcome
from rewardbox_envs.python.judging import verdicts
from rewardbox_envs.python.task import CodeTask


class CaseTask(CodeTask):
    """A code task with cases.

    Attributes:
        scoring: `share` is the share of cases passed. `all` is all or nothing, and stops at the
            first failure. `balanced` is the share above what the best constant answer gets.
        max_cases: Keep at most this many of a list of cases, evenly spaced up to the last.
    """

    scoring: Scoring | None = None
    max_cases: int | None = Field(default=None, ge=1)

    lists_all_components: ClassVar[bool] = True
    _cases_field: ClassVar[str] = "cases"

    @model_validator(mode="before")
    @classmethod
    def _thin_out(cls, fields: dict[str, Any]) -> dict[str, Any]:
        # Not the first few: those are often the examples in the prompt.
        cases, most = fields.get(cls._cases_field), str(fields.get("max_cases"))
        if not (isinstance(cases, list | tuple) and most.isdecimal() and int(most)):
            return fields
        checks = [number for number, case in enumerate(cases) if cls._is_a_case(case)]
        count = min(int(most), len(checks))
        dropped = set(checks) - {checks[n * len(checks) // count - 1] for n in range(1, count + 1)}
        return fields | {cls._cases_field: [c for n, c in enumerate(cases) if n not in dropped]}

    @staticmethod
    def _is_a_case(item: object) -> bool:
        return True

    @model_validator(mode="after")
    def _check_scoring(self) -> Self:
        is_thinned = self.max_cases and self.scoring == "balanced"
        if is_thinned and self._best_constant_passes == len(self._case_ids()):
            raise ValueError("max_cases leaves cases that one constant answer passes: raise it")
        return self

    @abc.abstractmethod
    def _case_ids(self) -> Sequence[str]: ...

    @abc.abstractmethod
    def _expected_values(self) -> Sequence[Hashable | None]:
        """A key for what each case expects, where that is known."""

    def _scoring(self) -> Scoring:
        return self.scoring or "share"

    @cached_property
    def _passed_cases(self) -> dict[str, CaseResult]:
        return {case_id: CaseResult(id=case_id, status="passed") for case_id in self._case_ids()}

    @cached_property
    def _best_constant_passes(self) -> int:
        counts = Counter(value for value in self._expected_values() if value is not None)
        return max(counts.values(), default=0)

    def _grade(self, outcome: Outcome) -> Result:
        return self._grade_verdicts(verdicts_in(outcome), outcome)

    def _grade_verdicts(self, found: list[Any], outcome: Outcome) -> Result:
        """`found` has a verdict for each case in turn, and `None` for one that was not run."""
        scoring = self._scoring()
        return grade_cases(
            self._cases(found, outcome.notes.get("cases") or list(self._passed_cases) or ["tests"]),
            scoring=scoring,
            constant_passes=self._best_constant_passes if scoring == "balanced" else 0,
            isolation=outcome.isolation,
            forgeable=self._is_forgeable(outcome),
        )

    def _cases(self, found: list[Any], ids: Sequence[str]) -> tuple[CaseResult, ...]:
        passed = self._passed_cases
        if found == [verdicts.PASSED] * len(ids) and ids == [*passed]:
            return tuple(passed.values())
        cases = []
        for case_id, verdict in zip_longest(ids, one_for_each_case(found, len(ids))):
            if verdict is None:
                cases.append(CaseResult(id=case_id, status="skipped"))
            elif verdict == verdicts.PASSED:
                cases.append(passed.get(case_id) or CaseResult(id=case_id, status="passed"))
            elif verdict != verdicts.VOID:
                cases.append(CaseResult(id=case_id, status=verdict[0], error=verdict[1]))
        return tuple(cases) or (CaseResult(id="tests", status="wrong", error="no test ran"),)


def verdicts_in(outcome: Outcome) -> list[Any]:
    """Those that the judge has recorded, and then that of a limit which was hit."""
    found: list[Any] = [record for record in outcome.records if isinstance(record, int | list)]
    has_retired = outcome.ending == "crashed" and outcome.records[-1:] == [verdicts.RETIRED]
    return [*found, outcome.failure] if outcome.failure and not has_retired else found


def one_for_each_case(found: list[Any], count: int) -> list[Any]:
    """A failure after the last case, as in clean-up code, takes the place of that case's own."""
    if len(found) <= count:
        return found
    return [*found[: count - 1], found[-1]]
