"""Which task a trainer's row is scored against."""

import hashlib
import os
import pickle
import threading
import warnings
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask
from rewardbox.rows import (
    Row,
    check_overrides,
    clean_row,
    environment_from_row,
    find_format,
    overrides_for,
    row_id,
)
from rewardbox.tasks import TaskSet, list_environments, load_environment, load_tasks

TaskSpec = Environment | Mapping[Any, Environment] | str | os.PathLike[str] | None
"""One task, a set of tasks, the name or path of either, or `None` if each row carries its own."""

_MAX_CACHED_ROWS = 4096
_MAX_CACHED_BYTES = 128 << 20


class TaskSource:
    """One task for all rows, a set that `task_id` picks from, or each row's own."""

    def __init__(self, spec: TaskSpec, overrides: Mapping[str, Any]) -> None:
        check_overrides(overrides)
        if isinstance(spec, str | os.PathLike):
            is_dataset = os.path.isfile(os.path.expanduser(spec))
            spec = load_tasks(spec) if is_dataset else load_environment(spec)
        elif not isinstance(spec, Environment | TaskSet | None):
            spec = load_tasks(spec)
        self.given = spec
        self._overrides = overrides
        self._overridden: dict[str, Environment] = {}
        self._warned = False
        if isinstance(spec, Environment):
            self._override(spec)

    def find(self, row: Row) -> Environment | InvalidTask:
        row = clean_row(row)
        if self.given is None:
            return _row_cache.build(row, self._overrides)
        if isinstance(self.given, Environment):
            self._warn_of_ignored_tests(row, self.given)
            return self._override(self.given)
        task_id = row_id(row)
        if task_id is None and find_format(row):
            return _row_cache.build(row, self._overrides)
        if task_id is None and len(self.given) > 1:
            return InvalidTask("with a set of tasks, each row needs a 'task_id' column")
        found = self.given.find(next(iter(self.given)) if task_id is None else task_id)
        try:
            return self._override(found) if isinstance(found, Environment) else found
        except InvalidTask as error:
            return error

    def _override(self, env: Environment) -> Environment:
        if self._overrides and env.digest not in self._overridden:
            self._overridden[env.digest] = env.replace(**overrides_for(type(env), self._overrides))
        return self._overridden.get(env.digest, env)

    def _warn_of_ignored_tests(self, row: Row, env: Environment) -> None:
        if self._warned or not row:
            return
        if find_format(row):
            own = _row_cache.build(row, {})
            differs = isinstance(own, InvalidTask) or own.digest != env.digest
        else:
            differs = row_id(row) != env.name and row_id(row) in list_environments()
        if differs:
            self._warned = True
            warnings.warn(
                "These rows carry their own tests or name other tasks, but every completion is "
                f"being scored against {env.name!r}. Leave out `env` to use each row's task.",
                stacklevel=2,
            )


class _RowCache:
    """Every completion of a group comes with a copy of the same row, which is built only once."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._built: OrderedDict[bytes, tuple[Environment | InvalidTask, int]] = OrderedDict()
        self._bytes = 0

    def build(self, row: Row, overrides: Mapping[str, Any]) -> Environment | InvalidTask:
        try:
            packed = pickle.dumps((row, overrides))
        except Exception:  # some column holds an object, so this row cannot be recognised again
            return _build(row, overrides)
        key = hashlib.sha256(packed).digest()
        with self._lock:
            if key not in self._built:
                self._built[key] = _build(row, overrides), len(packed)
                self._bytes += len(packed)
            self._built.move_to_end(key)
            found = self._built[key][0]
            while len(self._built) > _MAX_CACHED_ROWS or self._bytes > _MAX_CACHED_BYTES:
                self._bytes -= self._built.popitem(last=False)[1][1]
            return found


def _build(row: Row, overrides: Mapping[str, Any]) -> Environment | InvalidTask:
    task_id = row_id(row)
    try:
        if find_format(row) is None and task_id in list_environments():
            return load_environment(str(task_id), **overrides)
        return environment_from_row(row, **overrides)
    except InvalidTask as error:
        return InvalidTask(f"task {task_id!r}: {error}" if task_id else str(error))


_row_cache = _RowCache()
os.register_at_fork(after_in_child=_row_cache.reset)
