"""The rows of a mix that are for other rewards. A dataset for training keeps them."""

from collections.abc import Sequence
from typing import Any

from rewardbox.tasks.rows import Row, clean_row

_PROMPT_COLUMNS = ("prompt", "question", "problem")


def prompt_of(row: Row) -> Any:
    """Its text or its messages. A row that has neither cannot be trained on."""
    cleaned = clean_row(row)
    prompts = (cleaned.get(column) for column in _PROMPT_COLUMNS)
    return next((prompt for prompt in prompts if prompt and isinstance(prompt, str | list)), None)


def kept_row(task_id: str, row: Row, chat: bool) -> dict[str, Any]:
    """The row with its own columns, and with its prompt in the form that our rows have."""
    prompt = prompt_of(row)
    if chat and isinstance(prompt, str):
        prompt = [{"role": "user", "content": prompt}]
    elif not chat and isinstance(prompt, list):
        prompt = "\n\n".join(str(message.get("content")) for message in prompt)
    return {**clean_row(row), "prompt": prompt, "task_id": task_id}


def as_columns(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Given rows, Arrow would keep only the columns of the first."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}
