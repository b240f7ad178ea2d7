"""The rows that a trainer's one label could stand for."""

from collections.abc import Mapping
from typing import Any

from rewardbox.errors import suggest
from rewardbox.tasks.rows.columns import Row, row_id
from rewardbox.tasks.rows.formats import find_format
from rewardbox.tasks.sources.built_in import list_environments


def readings_of(label: Any, row: Row, name: str | None, *, has_ids: bool) -> list[Row]:
    """The likeliest comes first.

    Args:
        label: Tests, a task, an id or a final answer.
        row: The other columns.
        name: An id for the task, should the row have none.
        has_ids: The user has given tasks. A short label is then an id, unless its source says not.
    """
    text = label.strip() if isinstance(label, str) else None
    if label is None or text == "":
        return []
    naming = {"task_id": row["task_id"]} if "task_id" in row else {"name": row_id(row) or name}
    alone = {"ground_truth": label}
    sourced = alone | {"data_source": row.get("data_source")}
    if "data_source" in row and find_format(sourced) is not find_format(alone):
        return [sourced if has_ids else sourced | naming]
    if isinstance(label, Mapping | list) or getattr(label, "shape", ()) != ():
        return [alone | naming, alone]
    # No id has a line break or starts so, while test code and JSON do.
    if text and (text.startswith(("{", "[", '"', "assert ")) or "\n" in text):
        return [alone | naming, alone, {"task_id": label}]
    if has_ids:
        return [{"task_id": label}]
    is_like_a_name = text and text.isidentifier() and suggest(text, list_environments())
    readings: list[Row] = [alone | naming, {"task_id": label}]
    return readings[::-1] if is_like_a_name else readings
