"""A row of `rewardbox export --for slime`."""

from typing import Any

from rewardbox import Environment
from rewardbox.plugin import ground_truth_of, nest_columns

# slime reads these from the row itself. A reward sees no other column but through `metadata`.
_OUTER_COLUMNS = ("tools", "images", "videos", "audios")
# If one row's metadata has these, slime wants them in every row's, and ours have no such figures.
_FIGURES = ("raw_reward", "round_number")
# In the metadata of our rows, `rm_type` would choose another reward.
_RESERVED = ("rm_type", *_FIGURES)


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    prompt = [{"role": "user", "content": env.prompt}]
    return _row(prompt, env.to_json(), task_id)


def carry_columns(
    row: dict[str, Any], columns: dict[str, Any], reserved: tuple[str, ...] = _RESERVED
) -> dict[str, Any]:
    inner = dict(columns)
    outer = {name: inner.pop(name) for name in _OUTER_COLUMNS if name in inner}
    return nest_columns(row | outer, "metadata", inner, reserved)


def to_kept_row(row: dict[str, Any]) -> dict[str, Any]:
    """slime refuses a file in which any row lacks the label."""
    columns = dict(row)
    label = columns.pop("label", ground_truth_of(row) or None)
    needed = _row(columns.pop("prompt"), label, columns.pop("task_id"))
    return carry_columns(needed, columns, _FIGURES)


def _row(prompt: object, label: object, task_id: str) -> dict[str, Any]:
    return {"prompt": prompt, "label": label, "task_id": task_id, "metadata": {"task_id": task_id}}
