"""APPS and TACO: contest problems, as programs or functions, with cases in `input_output`."""

from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.datasets import conventions, shapes
from rewardbox_envs.datasets.python import leetcode
from rewardbox_envs.shared import columns


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    tests = {"input_output": columns.nested(row, "input_output")}
    if isinstance(tests["input_output"], list) and (missing := leetcode.missing_column(row)):
        raise InvalidTask(
            f"the row looks like LeetCodeDataset's, but `{missing}` is missing or empty. If it is "
            f"in another column, pass --column {missing}=COLUMN."
        )
    return {
        "task": columns.problem(row),
        "reference": next(iter(columns.strings(row, "solutions")), None),
        **shapes.read({**row, **tests}, "input_output", conventions.APPS),
        **columns.limits_in(row),
    }


FORMAT = RowFormat(("input_output",), _fields)
