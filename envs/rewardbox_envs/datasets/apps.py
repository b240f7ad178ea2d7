"""APPS: contest problems, as programs or as functions, with their cases in `input_output`."""

import json
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox.jsonl import loads
from rewardbox_envs.datasets import columns


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    tests = columns.nested(row, "input_output") or {}
    if not isinstance(tests, dict):
        raise InvalidTask("input_output: expected an object with `inputs` and `outputs`")
    inputs, outputs = tests.get("inputs") or [], tests.get("outputs") or []
    if not isinstance(inputs, list) or not isinstance(outputs, list):
        raise InvalidTask("input_output: `inputs` and `outputs` must be lists")
    if len(inputs) != len(outputs):
        raise InvalidTask(f"input_output: it has {len(inputs)} inputs and {len(outputs)} outputs")
    starter = columns.text(row, "starter_code")
    shared = {
        "task": columns.text(row, "question", "prompt"),
        "reference": next(iter(columns.strings(row, "solutions")), None),
    }
    if not tests.get("fn_name"):
        cases = [
            {"input": _lines(i), "output": _lines(o)} for i, o in zip(inputs, outputs, strict=True)
        ]
        return shared | {"kind": "stdio", "cases": cases}
    if all(isinstance(item, str) for item in [*inputs, *outputs]):
        inputs, outputs = _from_json_lines(inputs, outputs)
    return shared | {
        "kind": "function",
        "entry_point": tests["fn_name"],
        "starter": starter,
        "leetcode_names": True,
        "cases": [{"args": i, "expected": o} for i, o in zip(inputs, outputs, strict=True)],
        # Codewars results are wrapped in a list, and a row does not always say where it is from.
        "accept_unwrapped": "class Solution" not in starter
        and all(isinstance(output, list) and len(output) == 1 for output in outputs),
    }


def _lines(stream: Any) -> str:
    if isinstance(stream, list):
        return "".join(f"{line}\n" for line in stream)
    return stream if isinstance(stream, str) else json.dumps(stream)


def _from_json_lines(inputs: list[str], outputs: list[str]) -> tuple[list[Any], list[Any]]:
    try:
        arguments = [[loads(line) for line in text.split("\n") if line.strip()] for text in inputs]
        return arguments, [loads(text) for text in outputs]
    except ValueError as error:
        raise InvalidTask(f"input_output: expected one JSON value on each line ({error})") from None


FORMAT = RowFormat(("input_output",), _fields)
