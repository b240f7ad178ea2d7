"""The rows of a mix that are for other rewards. A dataset for training keeps them."""

from collections.abc import Collection, Sequence
from typing import Any

from rewardbox.errors import ForeignRow, InvalidTask
from rewardbox.registry import installed_if_older
from rewardbox.tasks.rows.columns import Row, clean_row
from rewardbox.tasks.rows.exported import TASK_COLUMN
from rewardbox.tasks.rows.formats import find_format
from rewardbox.tasks.rows.reading import environment_from_row
from rewardbox.tasks.training.carried import (
    ARGUMENT_COLUMNS,
    INNER_COLUMNS,
    PREFERENCE_COLUMNS,
    own_columns,
    with_system,
)
from rewardbox.tasks.training.chats import Chat, as_text, read_chat, up_to_question, user_chat

_PROMPT_COLUMNS = ("prompt", "messages", "question", "problem")


def prompt_of(row: Row) -> Chat | None:
    """Its text or its messages, as a chat. A row that has neither cannot be trained on."""
    cleaned = clean_row(row)
    for column in _PROMPT_COLUMNS:
        value = cleaned.get(column)
        if chat := read_chat(value):
            # `messages` often ends with the answer. A `prompt` may end with the start of one.
            return up_to_question(chat) if column == "messages" else chat
        if value and isinstance(value, str):
            return user_chat(value)
    return None


def kept_row(task_id: str, row: Row, dropped: Collection[str] = ()) -> dict[str, Any]:
    """The row with its own columns, its id, and its whole chat as `prompt`."""
    columns = own_columns(clean_row(row), task_id, dropped)
    messages = prompt_of(row) or []
    recorded = columns.pop("messages", None)
    if recorded is not None and read_chat(recorded) != messages:
        columns["original_messages"] = recorded
    messages = with_system(messages, columns)
    for name in INNER_COLUMNS:
        # verl and slime give a reward the row's other columns in this one.
        if isinstance(inner := columns.get(name), dict) and not _looks_ours(inner):
            columns |= {TASK_COLUMN: ""} if _looks_ours({**inner, **columns}) else {}
    return still_foreign({**columns, "prompt": messages, "task_id": task_id})


def reserved_by_trl() -> tuple[str, ...]:
    """Another reward reads a kept row's columns by name, so only those that TRL refuses change."""
    return (*ARGUMENT_COLUMNS, *(PREFERENCE_COLUMNS if installed_if_older("trl", "0.24") else ()))


def with_text_prompt(row: Row) -> dict[str, Any]:
    return still_foreign({**row, "prompt": as_text(row["prompt"])})


def ground_truth_of(row: Row) -> Any:
    """What a kept row has for its reward to go by, in verl's or SkyRL's layout, or else ""."""
    holders = (row.get("reward_model"), row.get("reward_spec"), row)
    truths = (each.get("ground_truth") for each in holders if isinstance(each, dict))
    return next((truth for truth in truths if truth is not None), "")


def still_foreign(row: dict[str, Any]) -> dict[str, Any]:
    """The row, marked as not ours if its new columns would make it look like a task."""
    return {**row, TASK_COLUMN: ""} if _looks_ours(row) else row


def _looks_ours(row: Row) -> bool:
    if find_format(clean_row(row)) is None:
        return False
    try:
        environment_from_row(row)
    except InvalidTask as error:
        return not isinstance(error, ForeignRow)
    return True


def as_columns(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Given rows, Arrow would keep only the columns of the first."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}
