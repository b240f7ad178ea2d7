"""APPS and TACO: contest problems, as programs or functions, with cases in `input_output`."""

import json
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox.authoring import parse_json
from rewardbox_envs.datasets import columns


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    tests = columns.nested(row, "input_output") or {}
    if not isinstance(tests, dict):
        raise InvalidTask("input_output: expected an object with `inputs` and `outputs`")
    return {
        "task": columns.text(row, "question", "prompt"),
        "reference": next(iter(columns.strings(row, "solutions")), None),
        **columns.limits(row.get("time_limit"), row.get("memory_limit")),
        **from_lists(
            tests.get("inputs") or [],
            tests.get("outputs") or [],
            tests.get("fn_name"),
            columns.text(row, "starter_code"),
            may_be_wrapped=row.get("source") not in ("leetcode", "hackerrank"),
        ),
    }


def from_lists(
    inputs: Any,
    outputs: Any,
    function: str | None = None,
    starter: str = "",
    *,
    may_be_wrapped: bool = False,
) -> dict[str, Any]:
    """The fields for inputs and outputs: of the function if one is named, or else of a program."""
    if not isinstance(inputs, list) or not isinstance(outputs, list):
        raise InvalidTask("the inputs and the outputs must be lists")
    if len(inputs) != len(outputs):
        raise InvalidTask(f"it has {len(inputs)} inputs and {len(outputs)} outputs")
    if not function:
        pairs = zip(map(as_stream, inputs), map(as_stream, outputs), strict=True)
        return {"kind": "stdio", "cases": [{"input": i, "output": o} for i, o in pairs]}
    if all(isinstance(item, str) for item in [*inputs, *outputs]):
        inputs, outputs = _from_json_lines(inputs, outputs)
    return {
        "kind": "function",
        "entry_point": function,
        "starter": starter,
        "leetcode_names": True,
        "cases": [{"args": i, "expected": o} for i, o in zip(inputs, outputs, strict=True)],
        # Codewars results are wrapped in a list, and a row does not always say where it is from.
        "accept_unwrapped": may_be_wrapped
        and "class Solution" not in starter
        and all(isinstance(output, list) and len(output) == 1 for output in outputs),
    }


def as_stream(value: Any) -> str:
    if isinstance(value, list):
        return "".join(f"{line}\n" for line in value)
    return value if isinstance(value, str) else json.dumps(value)


def _from_json_lines(inputs: list[str], outputs: list[str]) -> tuple[list[Any], list[Any]]:
    try:
        arguments = [
            [parse_json(line) for line in text.split("\n") if line.strip()] for text in inputs
        ]
        return arguments, [parse_json(text) for text in outputs]
    except ValueError as error:
        raise InvalidTask(f"a function's case must have one JSON value a line ({error})") from None


FORMAT = RowFormat(("input_output",), _fields)
