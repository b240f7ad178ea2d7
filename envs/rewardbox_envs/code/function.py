"""A function that is called with data."""

import marshal
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from rewardbox_envs.code.task import CodeTask, case_ids


class Call(BaseModel):
    """One case: positional arguments and the value to return, all of them JSON data."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    id: str = ""
    args: tuple[JsonValue, ...]
    expected: JsonValue


class FunctionTask(CodeTask):
    """Calls `entry_point`, or that method of a `Solution` class, with each case's arguments.

    Results are compared as JSON: a tuple equals a list, and an integer key equals its text. An
    expected float has a tolerance of 1e-6, absolute or relative.

    Attributes:
        cases: What to call it with.
        accept_unwrapped: Where `[x]` is expected, accept `x` too. Some datasets wrap results so.

    >>> from rewardbox import Scorer
    >>> task = FunctionTask(entry_point="double", cases=[Call(args=[2], expected=4)])
    >>> Scorer().run(task, "def double(x): return 2 * x").score
    1.0
    """

    kind: Literal["function"] = "function"
    cases: tuple[Call, ...] = Field(repr=False)
    accept_unwrapped: bool = False

    _judge_name: ClassVar[str] = "FunctionJudge"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.entry_point:
            raise ValueError("a function task needs an entry_point")
        self._case_ids()
        return self

    def _request(self) -> str:
        owner = " of the class `Solution`" if "class Solution" in self.starter else ""
        return f"Write the Python function `{self.entry_point}`{owner}."

    def _judge_settings(self) -> dict[str, Any]:
        return {
            "args": [marshal.dumps(case.args) for case in self.cases],
            "expected": [case.expected for case in self.cases],
            "accept_unwrapped": self.accept_unwrapped,
        }

    def _case_ids(self) -> Sequence[str]:
        return case_ids([case.id for case in self.cases])

    def _expected_values(self) -> Sequence[Hashable]:
        return [_frozen(case.expected) for case in self.cases]


def _frozen(value: JsonValue) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return Ellipsis if value is None else value
