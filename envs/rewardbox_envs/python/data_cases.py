"""Tasks whose cases are inputs and expected results."""

import ast
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from rewardbox_envs.python.cases import CaseTask
from rewardbox_envs.python.guard import comparisons
from rewardbox_envs.python.settings import CheckerForm, CheckerSettings, Unordered
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.evaluates_text import runs_what_it_is_given
from rewardbox_envs.shared.units import Unit

_LONGEST_RUN_SECONDS = 86_400
_FORMS = {
    "function": "a function that returns its verdict",
    "asserts": "a function that asserts",
    "script": "a script that reads three files",
}


class DataTask(CaseTask):
    """A task whose cases are inputs and expected results.

    Attributes:
        tolerance: For an expected float, absolute or relative.
        unordered: Ignore the order of a list's items, or of lines. `deep` does so at every level.
        checker: Code that defines `check(input, expected, actual)`, for tasks with several right
            answers. Or a script that takes those as three files, and prints 1 or 0.
    """

    tolerance: float = Field(default=1e-6, ge=0, allow_inf_nan=False)
    unordered: Unordered = False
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
        _ = self._checker_settings
        return self

    @property
    def inferred(self) -> dict[str, str]:
        checker = self._checker_settings
        return super().inferred | ({"checker": _FORMS[checker.form]} if checker else {})

    @property
    def _python_checker(self) -> str:
        """The checker, if it is one that runs in the judge."""
        return self.checker

    @cached_property
    def _checker_settings(self) -> CheckerSettings | None:
        if not self._python_checker.strip():
            return None
        statements = syntax.parse(self.checker, "the checker")
        shown = comparisons.shown(statements) if self._runs_what_it_is_given else statements
        code = syntax.to_code(shown, "the checker")
        return CheckerSettings(code, _form_of_checker(statements), bool(self.reference))

    @cached_property
    def _runs_what_it_is_given(self) -> bool:
        return runs_what_it_is_given(syntax.parse(self._python_checker, "the checker"))

    def _own_code(self) -> str:
        return self.starter + self._python_checker

    def _code_that_imports(self) -> list[str]:
        return [*super()._code_that_imports(), self._python_checker]


def _form_of_checker(statements: list[ast.stmt]) -> CheckerForm:
    """It is a function if it defines `check`, unless that is only a step of a script."""
    check = next((s for s in statements if getattr(s, "name", None) == "check"), None)
    takes_files = "argv" in Unit(statements).mentions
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
