"""Finding the task in a row that `export` wrote. The row's other columns have no say in it."""

import re
from collections.abc import Mapping
from typing import Any

TASK_COLUMN = "rewardbox_task"
"""Where our own layout has the task. If it is empty, the row is for another reward."""

# Where the trainers' layouts have it, or an object with the task as its `ground_truth`.
_COLUMNS = (TASK_COLUMN, "environment", "label", "ground_truth", "reward_model", "reward_spec")
_STORED = re.compile(r'\{"version": ?\d+, ?"kind": ?"')


def is_stored_task(value: object) -> bool:
    """Whether it is text that starts as `Environment.to_json` does. It may still be broken."""
    return isinstance(value, str) and _STORED.match(value) is not None


def exported_task(row: Mapping[str, Any]) -> str | None:
    """The stored task in a clean row of any trainer's layout."""
    for column in _COLUMNS:
        if (value := row.get(column)) is None:
            continue
        stored = value.get("ground_truth") if isinstance(value, dict) else value
        if is_stored_task(stored):
            return str(stored)
    return None


def is_marked_foreign(row: Mapping[str, Any]) -> bool:
    marker = row.get(TASK_COLUMN)
    return isinstance(marker, str) and not marker
