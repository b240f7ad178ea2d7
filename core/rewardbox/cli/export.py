"""`rewardbox export`: tasks as a dataset, in the form that a trainer reads."""

import argparse
import functools
import logging
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from rewardbox import registry
from rewardbox.cli.options import add_task_options, open_group, open_tasks, split_source
from rewardbox.cli.split_files import SplitFiles, add_split_options
from rewardbox.cli.terminal import stdout
from rewardbox.errors import InvalidTask, suggest
from rewardbox.files.spool import Spool
from rewardbox.files.tables import column_name
from rewardbox.tasks.rows.columns import clean_row
from rewardbox.tasks.rows.exported import TASK_COLUMN
from rewardbox.tasks.sources.task_set import TaskSet, split_mix
from rewardbox.tasks.training.carried import (
    CHAT_COLUMNS,
    carried_by,
    column_types,
    own_columns,
    with_columns,
)
from rewardbox.tasks.training.chats import Chat, user_chat
from rewardbox.tasks.training.duplicate_tests import digest_of_tests
from rewardbox.tasks.training.foreign import (
    kept_row,
    reserved_by_trl,
    still_foreign,
    with_text_prompt,
)
from rewardbox.tasks.training.prompts import for_prompts

logger = logging.getLogger(__name__)


class _Draft(NamedTuple):
    """A row, before it is known what the file's other rows have.

    Attributes:
        row: What the exporter made of the task, or `None` if the row is for another reward.
        key: Rows that share this or their `tie` stay on one side of the split.
    """

    row: dict[str, Any] | None
    messages: Chat
    columns: dict[str, Any]
    key: str
    tie: str | None = None


def add_command(commands: Any) -> None:
    parser = commands.add_parser("export", help="write tasks as a dataset for a trainer")
    parser.set_defaults(run=run)
    add = parser.add_argument
    sources = "built-in tasks, task folders or datasets. With several, each id starts with NAME/"
    add("tasks", metavar="[NAME=]TASKS", nargs="+", help=sources)
    add("--for", dest="trainer", required=True, choices=registry.names("exporters"))
    add("--drop", metavar="COLUMN", type=column_name, action="append", help="leave a column out")
    add_split_options(parser, "distinct tasks")
    add_task_options(parser)


def run(arguments: argparse.Namespace) -> int:
    named = [split_source(text) for text in arguments.tasks]
    files = SplitFiles(arguments, *(source for _, source in named))
    if len(named) == 1 and not named[0][0]:
        sources = {"": open_tasks(arguments, named[0][1])}
    else:
        sources = open_group(arguments).members

    dropped = set(arguments.drop or ())
    if name := min(dropped & {"task_id", TASK_COLUMN}, default=None):
        raise ValueError(f"--drop: {name!r} cannot be left out, since it says what each row is.")
    drafts, count, has_chats = Spool(), 0, False
    seen: dict[str, None] = {}
    for draft in _drafts(sources, arguments.trainer, dropped):
        count = drafts.append(draft._asdict()) + 1
        has_chats |= not _is_one_question(draft.messages)
        seen |= dict.fromkeys(draft.columns)
    _check_dropped(dropped, sources, seen)
    carried = [name for name in seen if name not in dropped]

    layout = _Layout(arguments.trainer, carried, has_chats)
    for number in range(count):
        draft = _Draft(**drafts[number])
        files.add([draft.key], layout.row(draft), tie=draft.tie)
    layout.report()
    files.write(column_types())
    return 0


def _check_dropped(
    dropped: set[str], sources: Mapping[str, TaskSet], carried: Collection[str]
) -> None:
    """A column may be named as its source has it, or as the export would."""
    known = set(carried)
    for tasks in sources.values():
        for task_id in tasks:
            if dropped <= known:
                return
            row = clean_row(tasks.row(task_id))
            known.update(row, own_columns(row, task_id))
    if name := min(dropped - known, default=None):
        raise ValueError(f"--drop: no row has a column {name!r}.{suggest(name, known)}")


def _drafts(sources: Mapping[str, TaskSet], trainer: str, dropped: set[str]) -> Iterator[_Draft]:
    """Our rows first, and then those for other rewards."""
    to_row = registry.load("exporters", trainer)
    parts = {
        name: split_mix(tasks, is_one_of_several=len(sources) > 1)
        for name, tasks in sources.items()
    }
    number = 0
    for name, (ours, _) in parts.items():
        for task_id, env in for_prompts(ours.items()):
            messages, columns = carried_by(ours.row(task_id), task_id, env, dropped)
            if name:
                task_id = f"{name}/{task_id}"
                env, columns = env.replace(name=task_id), {"data_source": name, **columns}
            row = to_row(number, task_id, env)
            yield _Draft(row, messages, columns, env.prompt, digest_of_tests(env))
            number += 1
    if not number:
        raise InvalidTask("no source holds a task: `rewardbox show` says why a row is not one")
    for name, (_, others) in parts.items():
        for task_id in others:
            columns = kept_row(task_id, sources[name].row(task_id), dropped)
            columns["task_id"] = f"{name}/{task_id}" if name else task_id
            messages = columns.pop("prompt")
            yield _Draft(None, messages, columns, str(messages))


def _is_one_question(messages: Chat) -> bool:
    content = messages[0].get("content")
    return isinstance(content, str) and messages == user_chat(content)


class _Layout:
    """Finishes each row with the entry points that its trainer has."""

    def __init__(self, trainer: str, carried: list[str], has_chats: bool) -> None:
        self._trainer, self._carried, self._has_chats = trainer, carried, has_chats
        as_in_to_dataset = functools.partial(with_columns, {}, reserved=reserved_by_trl())
        self._to_kept_row = _optional("kept_rows", trainer) or as_in_to_dataset
        self._carry = _optional("carried_columns", trainer)
        self._prompts_are_text = False

    def row(self, draft: _Draft) -> dict[str, Any]:
        columns = {name: draft.columns[name] for name in self._carried if name in draft.columns}
        if "tools" in self._carried:
            columns.setdefault("tools", [])  # slime refuses a null
        if draft.row is None:
            kept = {**columns, "task_id": draft.columns["task_id"], "prompt": draft.messages}
            kept = with_text_prompt(kept) if self._prompts_are_text else kept
            return still_foreign(self._to_kept_row(kept))
        row = dict(draft.row)
        for name in CHAT_COLUMNS:
            # A file's prompts are all text or all chats. Another's exporter may need them as text.
            takes_chat = self._has_chats and self._carry and row.get(name) == draft.key
            if takes_chat or row.get(name) == user_chat(draft.key):
                row[name] = draft.messages
        self._prompts_are_text = isinstance(row.get("prompt"), str)
        return dict(self._carry(row, columns)) if self._carry else row

    def report(self) -> None:
        names = ", ".join(name for name in self._carried if name not in ("task_id", TASK_COLUMN))
        if names and self._carry:
            stdout.print(f"Carried these columns, which --drop can leave out: {names}")
        elif names:
            logger.warning("The exporter %s gives a task none of these: %s", self._trainer, names)
        if self._has_chats and self._prompts_are_text:
            logger.warning("The exporter %s keeps only each task's own prompt.", self._trainer)


def _optional(group: registry.Group, trainer: str) -> Any:
    return registry.load(group, trainer) if trainer in registry.names(group) else None
