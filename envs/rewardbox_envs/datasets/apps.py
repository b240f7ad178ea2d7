"""APPS and TACO: contest problems, as programs or functions, with cases in `input_output`."""

from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets import columns, conventions, shapes


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    tests = {"input_output": columns.nested(row, "input_output")}
    return {
        "task": columns.problem(row),
        "reference": next(iter(columns.strings(row, "solutions")), None),
        **shapes.read({**row, **tests}, "input_output", conventions.APPS),
        **columns.limits(row.get("time_limit"), row.get("memory_limit")),
    }


FORMAT = RowFormat(("input_output",), _fields)
