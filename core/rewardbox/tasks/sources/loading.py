"""Loading one task or a set of them."""

import contextlib
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rewardbox import registry
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask, suggest
from rewardbox.files import tables
from rewardbox.files.spool import Spool
from rewardbox.tasks.rows.columns import (
    ID_COLUMNS,
    Columns,
    Row,
    check_columns,
    id_text,
    map_columns,
    row_id,
)
from rewardbox.tasks.rows.formats import formats_with
from rewardbox.tasks.rows.overrides import check_overrides
from rewardbox.tasks.sources import folders
from rewardbox.tasks.sources.built_in import built_in_task, list_environments
from rewardbox.tasks.sources.task_set import BuiltIn, Entry, Folder, StoredRow, TaskSet, Unreadable

logger = logging.getLogger(__name__)

Place = str | os.PathLike[str]
Entries = list[tuple[str | None, Entry | Unreadable]]

_VERL_COLUMN = "extra_info"


def load_environment(
    name_or_path: Place, *, seed: int | None = None, **overrides: Any
) -> Environment:
    """Load a built-in task by its name, or a task folder. `seed` draws fresh built-in cases.

    >>> load_environment("coin_change", timeout=1).timeout
    1.0

    Raises:
        InvalidTask: There is no such task, or it is broken.
    """
    built_in = list_environments()
    if name_or_path in built_in:
        return built_in_task(str(name_or_path), seed).replace(**overrides)
    folder = Path(name_or_path).expanduser()
    if folder.is_file():
        raise InvalidTask(f"{folder} is a file. Open a dataset with load_tasks.")
    if not folder.is_dir():
        hint = suggest(str(name_or_path), built_in) or " `rewardbox list` names the built-in ones."
        raise InvalidTask(f"there is no task, folder or file called {str(name_or_path)!r}.{hint}")
    if seed is not None:
        raise InvalidTask(f"seed is for built-in tasks, and the cases in {folder} are fixed")
    try:
        return Environment.from_json(folders.read_folder(folder), **overrides)
    except ValueError as error:
        raise InvalidTask(f"{folder}: {_with_hint(folder, error)}") from None


def _with_hint(folder: Path, error: ValueError) -> str:
    """Why a folder did not load. If it is no task at all, say where its tasks are."""
    with contextlib.suppress(ValueError):
        if not folders.holds_a_task(folder) and (hint := folders.tasks_further_down(folder)):
            return f"it is not a task. {hint}"
    return str(error)


def load_tasks(
    path_or_dataset: Place | Iterable[Row | Environment | str] | Mapping[Any, Environment],
    *,
    columns: Columns = None,
    split: str | None = None,
    config: str | None = None,
    revision: str | None = None,
    **overrides: Any,
) -> TaskSet:
    """Load a set of tasks, keyed by id.

    Args:
        path_or_dataset: A JSONL, JSON, CSV or Parquet file; a dataset's name on the Hub; rows, such
            as a `datasets.Dataset`; a list of tasks, built-in names or files; a folder of task
            folders; or anything that `load_environment` takes.
        columns: For another layout, each column that we read and the one that stands for it.
        split: Of a dataset on the Hub. By default its only one, or else `train`.
        config: Likewise, its configuration.
        revision: Likewise, its branch, tag or commit. By default it is `main`.
        overrides: Fields to replace in every task, such as `timeout=` and `memory_mb=`.

    Raises:
        InvalidTask: There is no such source, or not one row in it.
    """
    check_overrides(overrides)
    source: Any = path_or_dataset
    label = str(source) if isinstance(source, str | os.PathLike) else "the dataset"
    if _is_hub_name(source):
        source = registry.load("sources", "hub")(source, config, split, revision)
    elif split or config or revision:
        raise InvalidTask(
            f"split, config and revision are for datasets on the Hub, and {label} is not one"
        )
    if isinstance(source, TaskSet):
        return source.replace(**overrides)
    tasks = (_index if _is_on_disk(source) else _spool)(label, source, columns)
    if not tasks:
        raise InvalidTask(f"{label} holds no task. {' '.join(tasks.skipped[:1])}".rstrip())
    return tasks.replace(**overrides)


def names_one_task(place: Place) -> bool:
    """Whether `place` is for `load_environment`, as against `load_tasks`."""
    path = Path(place).expanduser()
    if place in list_environments() or not path.exists():
        return not _is_hub_name(place)
    return path.is_dir() and (folders.holds_a_task(path) or not _task_folders(path))


def _task_folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and folders.holds_a_task(path))


def _is_hub_name(source: object) -> bool:
    """`org/name`, unless it could be a mistyped path."""
    if not isinstance(source, str) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
        return False
    is_file_name = source.lower().endswith((*tables.SUFFIXES, ".gz"))
    return not is_file_name and not os.path.exists(source.partition("/")[0])


def _is_on_disk(source: object) -> bool:
    """Whether it is a `datasets.Dataset`. If that library is not loaded, it is not."""
    return "datasets" in sys.modules and isinstance(source, sys.modules["datasets"].Dataset)


def _index(label: str, dataset: Any, columns: Columns) -> TaskSet:
    """Only the ids are read."""
    check_columns(columns, dataset.column_names)
    dataset = dataset.with_format(None)
    wanted = {
        *ID_COLUMNS,
        *(tables.column_name(b) for a, b in (columns or {}).items() if a in ID_COLUMNS),
    }
    names = [name for name in dataset.column_names if tables.column_name(name) in wanted]
    ids = dataset.select_columns(names).to_list() if names else [{}] * len(dataset)
    entries: Entries = [
        (row_id(map_columns(row, columns)), StoredRow(f"{label}, row {number}", number))
        for number, row in enumerate(ids)
    ]
    inner_ids = []
    if _VERL_COLUMN in dataset.column_names:
        parts = dataset.select_columns(_VERL_COLUMN).flatten()
        if (name := f"{_VERL_COLUMN}.task_id") in parts.column_names:
            inner_ids = list(parts[name])
    return TaskSet(label, dataset, columns, _with_inner_ids(label, entries, inner_ids))


def _spool(label: str, source: Any, columns: Columns) -> TaskSet:
    """The rows are kept, and not built into tasks."""
    rows, seen, inner_ids = Spool(), set[str](), list[object]()

    def entries() -> Iterator[tuple[str | None, Entry | Unreadable]]:
        for task_id, item in _items(source, columns):
            if not isinstance(item, tables.Line):
                yield task_id, item
            elif item.problem:
                yield None, Unreadable(f"{item.place}: {item.problem}")
            else:
                seen.update(item.row)
                extra = item.row.get(_VERL_COLUMN)
                inner_ids.append(extra.get("task_id") if isinstance(extra, Mapping) else None)
                stored = StoredRow(item.place, rows.append(item.row))
                yield row_id(map_columns(item.row, columns)), stored

    try:
        tasks = TaskSet(label, rows, columns, _with_inner_ids(label, list(entries()), inner_ids))
    except ValueError as error:
        raise InvalidTask(str(error)) from None
    if seen:
        check_columns(columns, seen)
    return tasks


def _with_inner_ids(label: str, entries: Entries, inner_ids: list[object]) -> Entries:
    """Give rows that have no column for an id their `extra_info.task_id`, as verl's rewards do.

    `inner_ids` has an item for each stored row, or none at all.
    """
    has_own_ids = any(task_id for task_id, _ in entries)
    if has_own_ids or all(task_id is None for task_id in inner_ids):
        return entries
    ids = ["" if task_id is None else id_text(task_id) for task_id in inner_ids]
    if not all(ids) or len(set(ids)) < len(ids):
        logger.warning(
            "%s: the ids are the rows' numbers, since `extra_info.task_id` repeats or is missing "
            "in some rows.",
            label,
        )
        return entries
    return [
        (ids[entry.number] if isinstance(entry, StoredRow) else None, entry) for _, entry in entries
    ]


def _items(source: Any, columns: Columns) -> Iterable[tuple[str | None, tables.Line | Entry]]:
    if isinstance(source, Mapping):
        for task_id, env in source.items():
            if not isinstance(env, Environment):
                raise InvalidTask(f"{task_id!r} is not a task. Of a DatasetDict, pass one split.")
            yield id_text(task_id), env
    elif isinstance(source, Environment):
        yield source.name, source
    elif isinstance(source, str | os.PathLike) and names_one_task(source):
        env = load_environment(source)
        yield env.name, BuiltIn(str(source)) if source in list_environments() else env
    elif not isinstance(source, str | os.PathLike):
        rows = source.to_dict("records") if hasattr(source, "iterrows") else source
        for number, row in enumerate(rows):
            if isinstance(row, Environment | str | os.PathLike):
                yield from _items(row, columns)
            else:
                yield None, tables.as_line(f"row {number}", row)
    elif (path := Path(source).expanduser()).is_dir():
        for folder in _task_folders(path):
            try:
                yield folder.name, Folder(str(folder), folders.read_folder(folder))
            except ValueError as error:
                yield folder.name, InvalidTask(f"{folder}: {error}")
    else:

        def is_header(names: list[str]) -> bool:
            return bool(formats_with(map_columns(dict.fromkeys(names, ""), columns)))

        yield from ((None, line) for line in tables.read_lines(path, is_header))
