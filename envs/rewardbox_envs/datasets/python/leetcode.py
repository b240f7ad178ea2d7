"""LeetCodeDataset, which has HumanEval's columns, but only imports and helpers in its `prompt`."""

from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets import conventions
from rewardbox_envs.shared import columns

_OWNER = "Solution()."
_COLUMNS = ("prompt", "test", "entry_point")
_TELLING_COLUMNS = {"test", "entry_point", "query", "problem_description"}


def names_a_method(row: Mapping[str, Any]) -> bool:
    return str(row["entry_point"]).strip().startswith(_OWNER)


def missing_column(row: Mapping[str, Any]) -> str | None:
    """The column that a damaged row of this dataset lacks, or `None` for any other row.

    Such a row still has an `input_output`, whose cases are not those of a program.
    """
    if len(_TELLING_COLUMNS & row.keys()) < 2:
        return None
    return next((column for column in _COLUMNS if column not in row), None)


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    starter = columns.text(row, "starter_code")
    # `query` is the problem with its starter code, which the older releases have nowhere else.
    words = ("problem_description", "query") if starter else ("query", "problem_description")
    fields = {
        "kind": "asserts",
        "task": columns.text(row, *words),
        "starter": starter,
        "entry_point": columns.text(row, "entry_point").strip().removeprefix(_OWNER),
        "setup": columns.text(row, "prompt"),
        "tests": columns.text(row, "test"),
        "reference": columns.text(row, "completion") or None,
    }
    return conventions.LEETCODE.applied_to(fields)


FORMAT = RowFormat(_COLUMNS, _fields, names_a_method)
