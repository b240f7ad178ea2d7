"""Tasks whose score comes from the verdicts on their cases."""

import abc
import ast
import marshal
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from rewardbox import CaseResult, Result
from rewardbox.authoring import Scoring, grade_cases
from rewardbox.sandbox import Outcome
from rewardbox.sandbox.judging import Failure
from rewardbox_envs.python.asserts.units import Unit
from rewardbox_envs.python.judging import verdicts
from rewardbox_envs.python.task import CodeTask
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.evaluates_text import runs_what_it_is_given

_LONGEST_RUN_SECONDS = 86_400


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
        # In a list of test code, an item with no assert is a helper for those after it.
        checks = [n for n, c in enumerate(cases) if not isinstance(c, str) or "assert" in c]
        count = min(int(most), len(checks))
        dropped = set(checks) - {checks[n * len(checks) // count - 1] for n in range(1, count + 1)}
        return fields | {cls._cases_field: [c for n, c in enumerate(cases) if n not in dropped]}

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

    def _judge_settings(self) -> dict[str, Any]:
        return {"stop_at_failure": self._scoring() == "all"}

    def _scoring(self) -> Scoring:
        return self.scoring or "share"

    @cached_property
    def _passed_cases(self) -> dict[str, CaseResult]:
        return {case_id: CaseResult(id=case_id, status="passed") for case_id in self._case_ids()}

    @cached_property
    def _best_constant_passes(self) -> int:
        counts = Counter(value for value in self._expected_values() if value is not None)
        return max(counts.values(), default=0)

    def _grade(self, outcome: Outcome, breach: Failure | None) -> Result:
        return self._grade_verdicts(verdicts_in(outcome, breach), outcome)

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


def verdicts_in(outcome: Outcome, breach: Failure | None) -> list[Any]:
    """Those that the judge has recorded, and then that of a limit which was hit."""
    found: list[Any] = [record for record in outcome.records if isinstance(record, int | list)]
    return [*found, breach] if breach else found


def one_for_each_case(found: list[Any], count: int) -> list[Any]:
    """A failure after the last case, as in clean-up code, takes the place of that case's own."""
    if len(found) <= count:
        return found
    return [*found[: count - 1], found[-1]]


class DataTask(CaseTask):
    """A task whose cases are inputs and expected results.

    Attributes:
        tolerance: For an expected float, absolute or relative.
        unordered: Ignore the order of a list's items, or of lines. `deep` does so at every level.
        checker: Code that defines `check(input, expected, actual)`, for tasks with several right
            answers. Or a script that takes those as three files, and prints 1 or 0.
    """

    tolerance: float = Field(default=1e-6, ge=0, allow_inf_nan=False)
    unordered: bool | Literal["deep"] = False
    checker: str = Field(default="", repr=False)

    @model_validator(mode="before")
    @classmethod
    def _scale_the_run(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A limit that is set for a case holds for each, unless the run's is set too."""
        seconds, cases = fields.get("timeout"), fields.get("cases")
        if "run_timeout" in fields or not isinstance(cases, list | tuple):
            return fields
        try:
            total = min(float(seconds or 0) * len(cases), _LONGEST_RUN_SECONDS)
        except (TypeError, ValueError):  # "auto", or a mistake that validation will name
            return fields
        usual = cls.model_fields["run_timeout"].default
        return fields | {"run_timeout": total} if total > usual else fields

    @model_validator(mode="after")
    def _check_cases(self) -> Self:
        self._case_ids()
        _ = self._checker
        return self

    @property
    def _python_checker(self) -> str:
        """The checker, if it is one that runs in the judge."""
        return self.checker

    @cached_property
    def _checker(self) -> bytes | None:
        if not self._python_checker.strip():
            return None
        statements = syntax.parse(self.checker, "the checker")
        code = syntax.to_code(statements, "the checker")
        return marshal.dumps((code, _form_of_checker(statements), bool(self.reference)))

    @cached_property
    def _runs_what_it_is_given(self) -> bool:
        return runs_what_it_is_given(syntax.parse(self._python_checker, "the checker"))

    def _judge_settings(self) -> dict[str, Any]:
        own = {"tolerance": self.tolerance, "unordered": self.unordered, "checker": self._checker}
        return super()._judge_settings() | own

    def _own_code(self) -> str:
        return self.starter + self._python_checker

    def _code_that_imports(self) -> list[str]:
        return [*super()._code_that_imports(), self._python_checker]


def _form_of_checker(statements: list[ast.stmt]) -> Literal["function", "asserts", "script"]:
    """It is a function if it defines `check`, unless that is only a step of a script."""
    check = next((s for s in statements if getattr(s, "name", None) == "check"), None)
    whole = Unit(statements)
    takes_files = "argv" in whole.names | whole.attributes
    if not isinstance(check, ast.FunctionDef) or not _takes_three(check.args):
        if takes_files:
            return "script"
        raise ValueError("the checker must define check(input, expected, actual)")
    others = [s for s in statements if s is not check and not syntax.is_main_guard(s)]
    if takes_files and ("check" in Unit(others).called or "open" in Unit([check]).called):
        return "script"
    kinds = {type(node) for node in ast.walk(check)}
    return "asserts" if ast.Assert in kinds and ast.Return not in kinds else "function"


def _takes_three(parameters: ast.arguments) -> bool:
    most = len(parameters.posonlyargs + parameters.args)
    return most - len(parameters.defaults) <= 3 and (most >= 3 or parameters.vararg is not None)


def case_ids(ids: Sequence[str]) -> list[str]:
    """The ids given, with `test_0` onward for the blank ones."""
    if not ids:
        raise ValueError("the task has no test cases")
    filled = [case_id or f"test_{number}" for number, case_id in enumerate(ids)]
    if repeated := [case_id for case_id, count in Counter(filled).items() if count > 1]:
        raise ValueError(f"two cases have the id {repeated[0]!r}")
    return filled
