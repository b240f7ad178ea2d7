"""Which task a trainer's row is scored against."""

import hashlib
import os
import pickle
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from rewardbox.cache import task_cache
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask
from rewardbox.group import EnvGroup
from rewardbox.rows import (
    Columns,
    Row,
    check_columns,
    check_overrides,
    environment_from_row,
    find_format,
    map_columns,
    overrides_for,
    row_id,
)
from rewardbox.task_set import TaskSet
from rewardbox.tasks import list_environments, load_environment, load_tasks, names_one_task

TaskSpec = Environment | Mapping[Any, Environment] | EnvGroup | str | os.PathLike[str] | None
"""One task, a set or a group, the name or path of one, or `None` if each row carries its own."""


class TaskSource:
    """One task for all rows, a set or a group that the rows pick from, or each row's own."""

    def __init__(self, spec: TaskSpec, columns: Columns, overrides: Mapping[str, Any]) -> None:
        check_overrides(overrides)
        if isinstance(spec, str | os.PathLike) and names_one_task(spec):
            spec = load_environment(spec)
        self.given: Environment | TaskSet | EnvGroup | None
        self._original_digest = spec.digest if isinstance(spec, Environment) else None
        if isinstance(spec, Environment):
            self.given = spec.replace(**overrides_for(type(spec), overrides))
        elif isinstance(spec, EnvGroup):
            self.given = spec.replace(**overrides)
        else:
            self.given = None if spec is None else load_tasks(spec, columns=columns, **overrides)
        self._columns, self._overrides = columns, overrides
        self._warned = False

    def find_each(self, rows: Iterable[Row]) -> list[Environment | InvalidTask]:
        """A group's rows come together, and comparing two is much cheaper than hashing one."""
        found: list[Environment | InvalidTask] = []
        before = None
        for row in rows:
            if self.given is None and self._columns and not found:
                check_columns(self._columns, row)
            cleaned = map_columns(row, self._columns)
            found.append(found[-1] if _are_equal(cleaned, before) else self._find(cleaned))
            before = cleaned
        return found

    def _find(self, row: Row) -> Environment | InvalidTask:
        if self.given is not None and "seed" in row and row_id(row) in list_environments():
            self._warn("A `seed` column draws cases only when there is no `env`, so it is ignored.")
        if isinstance(self.given, Environment):
            self._warn_of_ignored_tests(row, self.given)
            return self.given
        if self.given is None or (row_id(row) is None and find_format(row)):
            return _own_task(row, self._columns, self._overrides)
        if isinstance(self.given, EnvGroup):
            return self.given.find(row)
        task_id = row_id(row)
        if task_id is None and len(self.given) > 1:
            return InvalidTask("with a set of tasks, each row needs a 'task_id' column")
        return self.given.find(next(iter(self.given)) if task_id is None else task_id)

    def _warn_of_ignored_tests(self, row: Row, env: Environment) -> None:
        if self._warned or not row:
            return
        if find_format(row):
            own = _own_task(row, self._columns, {})
            differs = getattr(own, "digest", "") not in (env.digest, self._original_digest)
        else:
            differs = row_id(row) != env.name and row_id(row) in list_environments()
        if differs:
            self._warn(
                "These rows carry their own tests or name other tasks, but every completion is "
                f"being scored against {env.name!r}. Leave out `env` to use each row's task."
            )

    def _warn(self, message: str) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(message, stacklevel=2)


def _are_equal(row: Row, other: Row | None) -> bool:
    try:
        return bool(row == other) and _types(row) == _types(other or {})
    except ValueError:  # arrays nested in a column
        return False


def _types(row: Row) -> str:
    """To Python, `[1]`, `[1.0]` and `[True]` are equal. As tests they are not."""
    return repr([value for value in row.values() if not isinstance(value, str)])


def _own_task(
    row: Row, columns: Columns, overrides: Mapping[str, Any]
) -> Environment | InvalidTask:
    try:
        packed = pickle.dumps((row, columns, overrides))
    except Exception:  # some column holds an object, so this row cannot be recognised again
        return _build(row, columns, overrides)
    key = hashlib.sha256(packed).digest()
    return task_cache.get(key, lambda: (_build(row, columns, overrides), len(packed)))


def _build(row: Row, columns: Columns, overrides: Mapping[str, Any]) -> Environment | InvalidTask:
    task_id = row_id(row)
    try:
        if find_format(row) is None and task_id in list_environments():
            env = load_environment(str(task_id), seed=row.get("seed"))
            return env.replace(**overrides_for(type(env), overrides))
        env = environment_from_row(row, columns=columns, **overrides)
        _ = env.digest  # a task that cannot be stored fails here, and not in the middle of a batch
        return env
    except InvalidTask as error:
        return InvalidTask(f"task {task_id!r}: {error}" if task_id else str(error))
