"""What a row has besides its task, and takes along into a dataset for training."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask
from rewardbox.files import long_json
from rewardbox.files.column_types import ColumnTypes
from rewardbox.tasks.rows.columns import Row, clean_row, id_text
from rewardbox.tasks.rows.exported import TASK_COLUMN, exported_task, is_stored_task
from rewardbox.tasks.training.chats import (
    Chat,
    as_text,
    read_chat,
    shows_media,
    up_to_question,
    user_chat,
    with_prompt,
)

CHAT_COLUMNS = ("prompt", "messages")
_SYSTEM_COLUMNS = ("system", "system_prompt")
# In these, an export for verl or slime has put the row's id and its other columns.
INNER_COLUMNS = ("extra_info", "metadata")
# Up to TRL 0.23, any of these beside a `prompt` makes it another sort of row, or an error.
PREFERENCE_COLUMNS = ("chosen", "rejected", "label")
# TRL passes these to a reward itself, or would take them for the model's reply.
ARGUMENT_COLUMNS = (
    *("completion", "completions", "completion_ids", "prompts"),
    *("environments", "log_extra", "log_metric", "trainer_state"),
)
_RESERVED = (*PREFERENCE_COLUMNS, *ARGUMENT_COLUMNS, *CHAT_COLUMNS)
# Trainers would show these to the model, though a task's `image` is more often a container's name.
_MEDIA_COLUMNS = ("image", "images", "video", "videos", "audio", "audios")


class Carried(NamedTuple):
    """A row's whole prompt, and the columns that are not in that."""

    messages: Chat
    columns: dict[str, Any]


def carried_by(row: Row, task_id: str, env: Environment, dropped: Collection[str] = ()) -> Carried:
    """What goes along with the task that was made of `row`. No column is added to its prompt."""
    row = clean_row(row)
    stored = exported_task(row)
    if stored is None and row.get("kind") == env.kind and "version" in row:
        return Carried(user_chat(env.prompt), {})  # the row is a task, and nothing more
    columns = own_columns(row, task_id, dropped)
    if stored and isinstance(columns.get("prompt"), str):
        columns["prompt"] = user_chat(columns["prompt"])
    messages = with_system(_take_chat(columns, env, stored), columns)
    if isinstance(text := columns.get("prompt"), str) and text.strip() in env.prompt:
        del columns["prompt"]
    reserved = _RESERVED if shows_media(messages) else (*_RESERVED, *_MEDIA_COLUMNS)
    return Carried(messages, with_columns({}, columns, reserved))


def own_columns(row: Row, task_id: str, dropped: Collection[str] = ()) -> dict[str, Any]:
    """A clean row's columns, without its id, and with what an earlier export did to them undone."""
    left_out = {"task_id", TASK_COLUMN, *dropped}
    columns = {name: value for name, value in row.items() if name not in left_out}
    columns = {name: value for name, value in columns.items() if not _is_task_cell(value)}
    for name in INNER_COLUMNS:
        inner = columns.get(name)
        if isinstance(inner, Mapping) and id_text(inner.get("task_id")) == task_id:
            del columns[name]
            kept = {key: _without_tasks(value) for key, value in inner.items() if key != "task_id"}
            columns = with_columns(columns, kept)
    if isinstance(columns.get("tools"), str):
        with contextlib.suppress(ValueError):
            columns["tools"] = long_json.loads(columns["tools"])
    return {name: value for name, value in columns.items() if name not in dropped}


def with_columns(row: Row, columns: Row, reserved: Collection[str] = ()) -> dict[str, Any]:
    """The row with these columns too. One whose name is taken or reserved gets `original_NAME`.

    >>> with_columns({"label": "ours"}, {"label": "theirs", "topic": "sums", "gap": None})
    {'label': 'ours', 'original_label': 'theirs', 'topic': 'sums'}
    """
    merged = dict(row)
    for name, value in columns.items():
        if value is not None:
            while name in reserved or (name in merged and merged[name] != value):
                name = f"original_{name}"
            merged[name] = value
    return merged


def nest_columns(
    row: Row, column: str, columns: Row, reserved: Collection[str] = ()
) -> dict[str, Any]:
    """The row with these columns inside its object `column`. Their own such object is merged in."""
    others = dict(columns)
    own = others.pop(column) if isinstance(others.get(column), Mapping) else {}
    inner = with_columns(with_columns(row.get(column) or {}, own, reserved), others, reserved)
    return {**row, column: inner}


def with_system(messages: Chat, columns: dict[str, Any]) -> Chat:
    """The chat with a system message, if it lacks one and a column has it. That is removed."""
    for name in _SYSTEM_COLUMNS:
        if messages[0]["role"] != "system" and isinstance(columns.get(name), str) and columns[name]:
            return [{"role": "system", "content": columns.pop(name)}, *messages]
    return messages


def training_row(own: Row, env: Environment, carried: Carried, chat: bool) -> dict[str, Any]:
    """A row of `to_dataset`. `own` has the columns that name its task."""
    prompt = carried.messages if chat else as_text(carried.messages)
    return with_columns({"prompt": prompt, **own, TASK_COLUMN: env.to_json()}, carried.columns)


def column_types() -> ColumnTypes:
    """For the rows of a dataset for training."""
    return ColumnTypes(chats=CHAT_COLUMNS, schemas=["tools"])


def _take_chat(columns: dict[str, Any], env: Environment, stored: str | None) -> Chat:
    """The row's chat with the task's prompt in it. Its column is removed if nothing is left out."""
    name = next((name for name in CHAT_COLUMNS if read_chat(columns.get(name))), None)
    if name is None:
        return user_chat(env.prompt)
    whole = read_chat(columns[name]) or []
    wordings = [env.prompt, env.task.strip()]
    if stored and env.prompt not in as_text(whole):
        # An override has changed the prompt since the last export.
        with contextlib.suppress(InvalidTask):
            wordings = [Environment.from_json(stored).prompt]
    asked = up_to_question(whole, wordings)
    last = as_text(asked[-1:])
    is_asked_here = env.lacks_problem or any(wording in last for wording in wordings)
    if is_asked_here and asked == whole:
        del columns[name]
    elif not is_asked_here and name == "messages":
        # It may be a record of someone solving the task, so its turns could give the answer away.
        asked = [message for message in asked if message["role"] == "system"]
    return with_prompt(asked, env.prompt, wordings, has_problem=not env.lacks_problem)


def _is_task_cell(value: object) -> bool:
    return is_stored_task(value.get("ground_truth") if isinstance(value, Mapping) else value)


def _without_tasks(value: Any) -> Any:
    """An object without the copies of the task that were put in it for a tool."""
    if not isinstance(value, Mapping) or not value:
        return None if is_stored_task(value) else value
    inner = {key: _without_tasks(item) for key, item in value.items()}
    return {key: item for key, item in inner.items() if item is not None} or None
