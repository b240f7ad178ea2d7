"""A function that is called with data."""

import ast
import marshal
import re
import reprlib
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import to_jsonable_python

from rewardbox.authoring import OMITTED_AT_DEFAULT
from rewardbox_envs.python.data_cases import DataTask, case_ids
from rewardbox_envs.python.function.settings import FunctionSettings
from rewardbox_envs.shared import syntax

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")

_BRIEF = reprlib.Repr()
_BRIEF.maxlist = _BRIEF.maxdict = 30
_BRIEF.maxstring = _BRIEF.maxlong = 200


class Call(BaseModel):
    """One case: positional arguments and the value to return, all of them JSON data."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    id: str = ""
    args: tuple[JsonValue, ...]
    expected: JsonValue = None

    @field_validator("args", "expected", mode="wrap")
    @classmethod
    def _as_json(cls, value: Any, validate: Any, info: Any) -> Any:
        try:
            return validate(value)
        except ValidationError:
            # An answer would notice if the keys of its arguments became text.
            return validate((_listed if info.field_name == "args" else to_jsonable_python)(value))


class FunctionTask(DataTask):
    """Calls `entry_point`, or that method of a `Solution` class, with each case's arguments.

    Results are compared as JSON: a tuple equals a list, and an integer key equals its text. What
    the starter or the reference annotates as a `ListNode` or `TreeNode` is a list in the cases.

    Attributes:
        cases: What to call it with.
        accept_unwrapped: Where `[x]` is expected, accept `x` too. Some datasets wrap results so.
        integer_keys: Where an argument is a dict whose keys are all integers as text, in every
            case, give the answer the integers. JSON cannot hold them.

    >>> from rewardbox import Scorer
    >>> task = FunctionTask(entry_point="double", cases=[Call(args=[2], expected=4)])
    >>> Scorer().run(task, "def double(x): return 2 * x").score
    1.0
    """

    kind: Literal["function"] = "function"
    cases: tuple[Call, ...] = Field(repr=False)
    accept_unwrapped: bool = False
    integer_keys: Annotated[bool, OMITTED_AT_DEFAULT] = False

    audit_probes = "rewardbox_envs.python.function.probes:FunctionProbes"
    _judge: ClassVar[str] = "rewardbox_envs.python.preload:FunctionJudge"
    _known_good: ClassVar[tuple[str, dict[str, Any]]] = (
        "Python functions",
        {"kind": "function", "entry_point": "add", "cases": [{"args": [2, 3], "expected": 5}]},
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.entry_point:
            raise ValueError("a function task needs an entry_point")
        if not self.checker and not all("expected" in c.model_fields_set for c in self.cases):
            raise ValueError("each case needs `expected`, unless the task has a checker")
        return self

    def _request(self) -> str:
        owner = " of the class `Solution`" if "class Solution" in self.starter else ""
        wanted = self.entry_point
        if not self.starter and f"{wanted}(" not in self.task:
            wanted = self._signature(wanted) or wanted
        return f"Write the Python function `{wanted}`{owner}."

    def _settings(self) -> FunctionSettings:
        shapes = self._shapes()
        empty: Any = [] if shapes and shapes[-1] else None  # data has no tree as null or as []
        return FunctionSettings(
            answer=self._answer_settings,
            arguments=[*map(marshal.dumps, self._arguments)],
            expected=[empty if case.expected is None else case.expected for case in self.cases],
            shapes=shapes,
            checker=self._checker_settings,
            tolerance=self.tolerance,
            unordered=self.unordered,
            accept_unwrapped=self.accept_unwrapped,
            stop_at_failure=self._scoring() == "all",
        )

    @cached_property
    def _arguments(self) -> list[tuple[Any, ...]]:
        calls = [case.args for case in self.cases]
        return _with_integer_keys(calls) if self.integer_keys else calls

    def _shapes(self) -> list[str]:
        """How each argument and the result are made of nodes. If none is, the list is empty."""
        for source in (self.starter, self.reference or ""):
            statements = syntax.parse_leniently(source) if "Node" in source else []
            for node in syntax.walk(statements):
                if isinstance(node, syntax.Function) and node.name == self.entry_point:
                    hints = [arg.annotation for arg in node.args.args if arg.arg != "self"]
                    if any(shapes := [*map(_shape, [*hints, node.returns])]):
                        return shapes
        return []

    def _case_input(self, number: int) -> str:
        return f"{self.entry_point}({', '.join(map(_BRIEF.repr, self._arguments[number]))})"

    def _case_ids(self) -> Sequence[str]:
        return case_ids([case.id for case in self.cases])

    def _expected_values(self) -> Sequence[Hashable]:
        return [_frozen(case.expected) for case in self.cases]


def _with_integer_keys(calls: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    places_with_text = {
        place
        for args in calls
        for place, argument in enumerate(args)
        if isinstance(argument, dict) and not all(map(_INTEGER.fullmatch, argument))
    }

    def restored(place: int, argument: Any) -> Any:
        if not isinstance(argument, dict) or place in places_with_text:
            return argument
        return {int(key): item for key, item in argument.items()}

    return [tuple(restored(*each) for each in enumerate(args)) for args in calls]


def _listed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _listed(item) for key, item in value.items()}
    return [*map(_listed, value)] if isinstance(value, list | tuple) else value


def _shape(annotation: ast.expr | None) -> str:
    text = ast.unparse(annotation) if annotation else ""
    kind = re.search(r"\b(?:List|Tree)Node\b", text)
    return kind[0] + "[]" * text.lower().count("list[") if kind else ""


def _frozen(value: JsonValue) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return Ellipsis if value is None else value
