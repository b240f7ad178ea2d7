"""LeetCodeDataset, which has HumanEval's columns, but only imports and helpers in its `prompt`."""

from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets import columns, conventions

_OWNER = "Solution()."


def names_a_method(row: Mapping[str, Any]) -> bool:
    return str(row["entry_point"]).strip().startswith(_OWNER)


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


FORMAT = RowFormat(("prompt", "test", "entry_point"), _fields, names_a_method)
