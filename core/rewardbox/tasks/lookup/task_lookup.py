"""Which task a row, a label or an id means."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from rewardbox.environment import Environment, TaskOrError
from rewardbox.errors import ForeignRow, InvalidTask, suggest
from rewardbox.tasks.lookup.found import Found
from rewardbox.tasks.lookup.ids import GroupMember, find_in_group, find_in_set, member_with
from rewardbox.tasks.lookup.labels import readings_of
from rewardbox.tasks.lookup.recognition import are_same, fingerprint
from rewardbox.tasks.lookup.router import Router
from rewardbox.tasks.rows.columns import (
    Columns,
    Row,
    check_columns,
    clean_row,
    id_text,
    map_columns,
    row_id,
)
from rewardbox.tasks.rows.exported import is_stored_task
from rewardbox.tasks.rows.formats import find_format, format_asked_for
from rewardbox.tasks.rows.overrides import (
    Overrides,
    check_overrides,
    may_miss,
    reached_by,
    warn_of_unreached,
    with_overrides,
)
from rewardbox.tasks.rows.reading import environment_from_row
from rewardbox.tasks.sources.built_in import built_in_with, list_environments
from rewardbox.tasks.sources.cache import task_cache
from rewardbox.tasks.sources.group import EnvGroup
from rewardbox.tasks.sources.loading import load_environment, load_tasks, names_one_task
from rewardbox.tasks.sources.task_set import TaskSet, sample_of

TaskSpec = Environment | Mapping[Any, Environment] | EnvGroup | str | os.PathLike[str] | None
"""One task, a set or a group, the name or path of one, or `None` if each row carries its own."""
Routes = Mapping[Any, Mapping[str, Any] | None]
"""For each value of a column that is ours, the `env`, `columns` and overrides of its rows."""


class TaskLookup:
    """One task for all rows, a set or a group that the rows pick from, or each row's own.

    >>> found = TaskLookup(EnvGroup({"sums": "two_sum"})).find_label("sums")
    >>> found.member, found.task_id, found.task.kind
    ('sums', 'two_sum', 'function')

    Attributes:
        given: What the user gave, loaded and with the overrides in it.
    """

    def __init__(
        self,
        env: TaskSpec,
        *,
        columns: Columns = None,
        overrides: Overrides | None = None,
        exact: bool = False,
        routes: Routes | None = None,
        route_by: str = "data_source",
    ) -> None:
        """With `exact`, the only task of a group's member does not answer to other ids."""
        self._columns, self._overrides = columns, overrides or {}
        check_overrides(self._overrides)
        self._warned = False
        self._unreached = may_miss(self._overrides) if env is None else set()
        self._original: Environment | None = None
        self.given = self._load(env)
        self._sets = self.given.members if isinstance(self.given, EnvGroup) else {}
        members = {name: GroupMember(name, each, exact=exact) for name, each in self._sets.items()}
        self._group = Router("task", members, is_group=True) if members else None
        if routes is None and route_by != "data_source":
            raise ValueError("route_by needs `routes`, with that column's values that are ours")
        self._routes = None if routes is None else self._router_for(routes, route_by)

    def find(self, row: Row) -> Found:
        """The task that a dataset's row defines or names."""
        return self.find_each([row])[0]

    def find_each(self, rows: Iterable[Row]) -> list[Found]:
        """The task of each row."""
        if self._routes:
            return self._routes.find_each(rows)
        found: list[Found] = []
        before = None
        for row in rows:
            if self.given is None and self._columns and not found:
                check_columns(self._columns, row)
            cleaned = map_columns(row, self._columns)
            # A group's rows come together, and comparing two is much cheaper than hashing one.
            found.append(found[-1] if are_same(cleaned, before) else self._find(cleaned))
            before = cleaned
        if self._unreached and any(isinstance(each.task, Environment) for each in found):
            unreached, self._unreached = self._unreached, set()
            warn_of_unreached(unreached, "the tasks in the first rows")
        return found

    def find_id(self, task_id: object, member: str | None = None) -> Found:
        """The task that has an id. `None` stands for the only one that there is."""
        key = None if task_id is None else id_text(task_id)
        if self._group:
            return find_in_group(self._group, key, member)
        if isinstance(self.given, Environment):
            return Found(self.given, self.given.name)
        if isinstance(self.given, TaskSet):
            return find_in_set(self.given, key)
        if key in list_environments():
            return self._own_task({"task_id": key})
        return Found(InvalidTask(f"there is no built-in task {key!r:.80}"), key, is_absent=True)

    def find_label(self, label: object, row: Row | None = None, name: str | None = None) -> Found:
        """The task that a trainer's one label holds or names, or else that of the other columns.

        Args:
            label: A task as JSON or as data, or an id.
            row: The other columns.
            name: An id for a task in `label`, should neither it nor `row` have one.
        """
        row = clean_row(row or {})
        if self._routes:
            return self._routes.ask(row, lambda route: route.find_label(label, row, name))
        if self.given is None and format_asked_for(self._overrides):
            return self.find({"name": name, **row, "ground_truth": label})
        if isinstance(self.given, Environment):
            row.pop("data_source", None)
        readings = readings_of(label, row, name, has_ids=self.given is not None)
        # The columns beside a stored task were only carried along, and never stand in for it.
        may_be_in_row = not is_stored_task(label)
        has_format = may_be_in_row and find_format(row) is not None
        if may_be_in_row and (not readings or has_format or row_id(row) or "task" in row):
            readings.append(row)
        routing: Row = {column: row[column] for column in ("task", "seed") if column in row}
        failures = []
        for reading in readings:
            found = self.find({**routing, **reading})
            if isinstance(found.task, Environment):
                return found
            failures.append(found)
        return failures[-1 if has_format else 0]

    def identify(self, task: TaskOrError | Found) -> Found:
        """What can be told of a task that came without the way to it."""
        if isinstance(task, Found):
            return task
        if not isinstance(task, Environment):
            return Found(task)
        return Found(task, task.name, member_with(self._sets, task))

    def sample(self) -> tuple[list[Environment], bool]:
        """Some sound tasks from all over what was given, and whether that is all of them."""
        if isinstance(self.given, Environment):
            return [self.given], True
        if self.given is None:
            return [], False
        sets = self.given.members.values() if isinstance(self.given, EnvGroup) else [self.given]
        sampled = [(tasks, task_id) for tasks in sets for task_id in sample_of(tasks)]
        built = [tasks.find(task_id) for tasks, task_id in sampled]
        sound = [task for task in built if isinstance(task, Environment)]
        return sound, len(sampled) == sum(map(len, sets))

    def _router_for(self, routes: Routes, column: str) -> "Router[TaskLookup]":
        if self.given is not None or not isinstance(routes, Mapping) or not routes:
            raise ValueError("routes must map a column's values to options, `env` among them")
        lookups = {value: self._along(route) for value, route in routes.items()}
        return Router(column, lookups, is_group=False)

    def _along(self, route: Mapping[str, Any] | None) -> "TaskLookup":
        if not isinstance(route, Mapping | None):
            raise ValueError(
                f"a route must be a mapping of options, such as {{}}, not {route!r:.60}"
            )
        options = {**self._overrides, **(route or {})}
        env, columns = options.pop("env", None), options.pop("columns", self._columns)
        lookup = TaskLookup(env, columns=columns, overrides=options)
        lookup._unreached &= may_miss(route or {})  # a shared override may be for another route
        return lookup

    def _load(self, spec: TaskSpec) -> Environment | TaskSet | EnvGroup | None:
        overrides = self._overrides
        if spec is None:
            return None
        if isinstance(spec, EnvGroup):
            return spec.replace(**overrides)
        if isinstance(spec, str | os.PathLike) and names_one_task(spec):
            self._original = load_environment(spec)
        elif isinstance(spec, Environment):
            self._original = spec
        else:
            return load_tasks(spec, columns=self._columns, **overrides)
        missed = may_miss(overrides)
        if isinstance(spec, str) and spec in list_environments():
            env, missed = built_in_with(spec, overrides), missed - {"seed"}
        else:
            env = with_overrides(self._original, overrides)
        warn_of_unreached(missed - reached_by(env, overrides), f"the fields of a {env.kind} task")
        return env

    def _find(self, row: Row) -> Found:
        task_id = row_id(row)
        if self.given is not None and "seed" in row and task_id in list_environments():
            self._warn("A `seed` column draws cases only when there is no `env`, so it is ignored.")
        if isinstance(self.given, Environment):
            self._warn_of_ignored_tests(row, self.given)
        elif self.given is None or (task_id is None and find_format(row)):
            return self._own_task(row)
        elif self._group:
            return self._group.find_each([row])[0]
        return self.find_id(task_id)

    def _own_task(self, row: Row) -> Found:
        task = _cached_task(row, self._columns, self._overrides)
        if self._unreached and isinstance(task, Environment):
            drawn = {"seed"} if _names_a_built_in(row) else set()
            self._unreached = self._unreached - reached_by(task, self._overrides) - drawn
        found = self.identify(task)
        # A task's own name says more than a column that may be the row's number.
        if "task_id" in row or not found.task_id:
            return found._replace(task_id=row_id(row) or found.task_id)
        return found

    def _warn_of_ignored_tests(self, row: Row, env: Environment) -> None:
        if self._warned or not row:
            return
        if find_format(row):
            differs = _cached_task(row, self._columns, {}) not in {env, self._original}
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


def _names_a_built_in(row: Row) -> bool:
    return find_format(row) is None and row_id(row) in list_environments()


def _cached_task(row: Row, columns: Columns, overrides: Overrides) -> TaskOrError:
    try:
        digest = fingerprint((row, columns, overrides))
    except Exception:  # some column holds an object, so this row cannot be recognised again
        return _build(row, columns, overrides)
    return task_cache.get(digest, lambda: _build(row, columns, overrides))


def _build(row: Row, columns: Columns, overrides: Overrides) -> TaskOrError:
    task_id = row_id(row)
    try:
        if _names_a_built_in(row):
            seed = {"seed": row["seed"]} if "seed" in row else {}
            return built_in_with(str(task_id), {**overrides, **seed})
        env = environment_from_row(row, columns=columns, **overrides)
        _ = env.digest  # a task that cannot be stored fails here, and not in the middle of a batch
        return env
    except InvalidTask as error:
        problem = f"task {task_id!r}: {error}" if task_id else str(error)
        # An id that is nearly a built-in task's is a slip, and not a row of another reward's.
        if isinstance(error, ForeignRow) and not suggest(task_id or "", list_environments()):
            return ForeignRow(problem)
        return InvalidTask(problem)
