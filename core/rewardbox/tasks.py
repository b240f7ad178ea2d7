"""Loading one task or a set of them."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rewardbox import jsonl, registry
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask, require, suggest
from rewardbox.rows import (
    Row,
    check_overrides,
    clean_row,
    environment_from_row,
    id_text,
    overrides_for,
    row_id,
)

if TYPE_CHECKING:
    import datasets

logger = logging.getLogger(__name__)

_MANIFEST = "task.json"
_FIELD_FILES = {"task": "task.md", "tests": "tests.py", "reference": "reference.py"}
_MAX_IDS_TO_SUGGEST_FROM = 1000


class TaskSet(Mapping[str, Environment]):
    """Tasks by id, each built on first use. Looking up a broken one raises `InvalidTask`.

    Attributes:
        unreadable: The place and cause of each line that was not a row at all.
    """

    def __init__(self, source: str, overrides: Mapping[str, Any]) -> None:
        self._source, self._overrides = source, overrides
        self._entries: dict[str, jsonl.Line | Environment | InvalidTask] = {}
        self.unreadable: list[str] = []

    def find(self, task_id: object) -> Environment | InvalidTask:
        """The task, or the reason why there is none. A scorer takes either."""
        key = id_text(task_id)
        entry = self._entries.get(key)
        if entry is None:
            few = len(self) <= _MAX_IDS_TO_SUGGEST_FROM
            hint = f" It may be in {self.unreadable[0]}" if self.unreadable else ""
            hint = hint or suggest(key, self if few else [])
            return InvalidTask(f"{self._source} has no task {key!r:.80}.{hint}")
        if isinstance(entry, jsonl.Line):
            try:
                self._entries[key] = entry = environment_from_row(entry.row, **self._overrides)
            except InvalidTask as error:
                assert isinstance(entry, jsonl.Line)
                self._entries[key] = entry = InvalidTask(f"{entry.place}: {error}")
        return entry

    def to_dataset(self, *, chat: bool = True) -> "datasets.Dataset":
        """A `train_dataset` with the columns `prompt`, `task_id` and `environment`.

        Each row holds its whole task, so it suits a reward function with this set or with none.
        Broken tasks are left out, with a warning.

        Args:
            chat: Give each prompt as one user message. Otherwise it is plain text.
        """
        rows = [
            {
                "prompt": [{"role": "user", "content": env.prompt}] if chat else env.prompt,
                "task_id": task_id,
                "environment": env.to_json(),
            }
            for task_id, env in self.valid().items()
        ]
        return require("datasets", extra="trl").Dataset.from_list(rows)

    def valid(self) -> dict[str, Environment]:
        """Every task that builds. The others are counted in a warning."""
        found = {task_id: self.find(task_id) for task_id in self}
        broken = [error for error in found.values() if isinstance(error, InvalidTask)]
        if len(broken) == len(found):
            raise InvalidTask(f"every task is broken. The first: {broken[0]}")
        if broken:
            logger.warning("Left out %d broken tasks. The first: %s", len(broken), broken[0])
        return {task_id: env for task_id, env in found.items() if isinstance(env, Environment)}

    def __getitem__(self, task_id: str | int) -> Environment:
        if task_id not in self:
            raise KeyError(task_id)
        found = self.find(task_id)
        if isinstance(found, InvalidTask):
            raise InvalidTask(*found.args)
        return found

    def __contains__(self, task_id: object) -> bool:
        return id_text(task_id) in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<TaskSet of {len(self)} from {self._source}>"

    def _add(self, item: jsonl.Line | Environment, task_id: str | None = None) -> None:
        entry: jsonl.Line | Environment
        if isinstance(item, Environment):
            entry, own_id = (
                item.replace(**overrides_for(type(item), self._overrides)),
                item.name or None,
            )
        elif item.problem:
            self.unreadable.append(f"{item.place}: {item.problem}")
            logger.warning("%s", self.unreadable[-1])
            return
        else:
            entry = item._replace(row=clean_row(item.row))
            own_id = row_id(entry.row)
        key = task_id or own_id or str(len(self) + len(self.unreadable))
        earlier = self._entries.setdefault(key, entry)
        if getattr(earlier, "row", earlier) != getattr(entry, "row", entry):
            place = getattr(entry, "place", self._source)
            self._entries[key] = InvalidTask(f"{place}: a different task has the id {key!r} too")


def list_environments() -> list[str]:
    """The names of the built-in tasks."""
    return registry.names("tasks")


def load_environment(name_or_path: str | os.PathLike[str], **overrides: Any) -> Environment:
    """Load a built-in task by its name, or a task folder.

    >>> load_environment("coin_change", timeout=1).timeout
    1.0

    Raises:
        InvalidTask: There is no such task, or it is broken.
    """
    built_in = list_environments()
    if name_or_path in built_in:
        env: Environment = registry.load("tasks", str(name_or_path))()
        return env.replace(**overrides)
    folder = Path(name_or_path).expanduser()
    if folder.is_file():
        raise InvalidTask(f"{folder} is a file. Open a dataset with load_tasks.")
    if not folder.is_dir():
        hint = suggest(str(name_or_path), built_in) or f" Built in: {', '.join(built_in)}."
        raise InvalidTask(f"there is no task, folder or file called {str(name_or_path)!r}.{hint}")
    try:
        return Environment.from_json({**_folder_fields(folder), **overrides})
    except ValueError as error:
        raise InvalidTask(f"{folder}: {error}") from None


def load_tasks(
    path_or_dataset: str
    | os.PathLike[str]
    | Iterable[Row | Environment]
    | Mapping[Any, Environment],
    **overrides: Any,
) -> TaskSet:
    """Load a set of tasks, keyed by id.

    Args:
        path_or_dataset: A JSONL file, gzipped or not; rows, such as a `datasets.Dataset`; tasks;
            or anything that `load_environment` takes.
        overrides: Fields to replace in every task, such as `timeout=` and `memory_mb=`.

    Raises:
        InvalidTask: There is no such source, or not one row in it.
    """
    check_overrides(overrides)
    source = path_or_dataset
    tasks = TaskSet(
        str(source) if isinstance(source, str | os.PathLike) else "the dataset", overrides
    )
    if isinstance(source, str | os.PathLike):
        for item in _read_path(source):
            tasks._add(item)
    elif isinstance(source, Mapping):
        for task_id, env in source.items():
            if not isinstance(env, Environment):
                raise InvalidTask(f"{task_id!r} is not a task. Of a DatasetDict, pass one split.")
            tasks._add(env, id_text(task_id))
    else:
        for number, row in enumerate(source):
            tasks._add(row if isinstance(row, Environment) else _as_line(f"row {number}", row))
    if not tasks:
        cause = f" {tasks.unreadable[0]}" if tasks.unreadable else ""
        raise InvalidTask(f"{tasks._source} holds no task.{cause}")
    return tasks


def _as_line(place: str, row: object) -> jsonl.Line:
    if isinstance(row, Mapping):
        return jsonl.Line(place, dict(row))
    return jsonl.Line(place, {}, f"a row must map columns to values, not be a {type(row).__name__}")


def _read_path(source: str | os.PathLike[str]) -> Iterable[jsonl.Line | Environment]:
    path = Path(source).expanduser()
    if source in list_environments() or path.is_dir() or not path.exists():
        return [load_environment(source)]
    try:
        return list(jsonl.read_lines(path))
    except ValueError as error:
        raise InvalidTask(str(error)) from None


def _folder_fields(folder: Path) -> dict[str, Any]:
    if not (folder / _MANIFEST).is_file():
        raise ValueError(f'a task folder needs a {_MANIFEST}, such as {{"kind": "asserts"}}')
    try:
        manifest = jsonl.loads(_read_text(folder / _MANIFEST))
    except ValueError as error:
        raise ValueError(f"{_MANIFEST} is not JSON: {error}") from None
    if not isinstance(manifest, dict):
        raise ValueError(f"{_MANIFEST} must hold one JSON object")
    fields = {"name": folder.resolve().name, **clean_row(manifest)}
    for field, name in _FIELD_FILES.items():
        if (folder / name).is_file():
            if field in fields:
                raise ValueError(f"{field!r} is both in {_MANIFEST} and in {name}: keep one")
            fields[field] = _read_text(folder / name)
    return fields


def _read_text(path: Path) -> str:
    with jsonl.open_text(path) as file:
        return file.read()
