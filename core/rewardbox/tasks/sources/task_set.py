"""A set of tasks, of any size."""

import copy
import logging
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from rewardbox.environment import Environment, TaskOrError
from rewardbox.errors import ForeignRow, InvalidTask, require, suggest
from rewardbox.files import long_json
from rewardbox.files.spool import Spool
from rewardbox.tasks.rows.columns import Columns, Row, clean_row, id_text
from rewardbox.tasks.rows.overrides import (
    Overrides,
    check_overrides,
    from_fields,
    may_miss,
    reached_by,
    warn_of_unreached,
    with_overrides,
)
from rewardbox.tasks.rows.reading import environment_from_row, read_row
from rewardbox.tasks.sources.built_in import built_in_with
from rewardbox.tasks.sources.cache import task_cache
from rewardbox.tasks.training.carried import carried_by, column_types, training_row, with_columns
from rewardbox.tasks.training.foreign import (
    as_columns,
    kept_row,
    prompt_of,
    reserved_by_trl,
    still_foreign,
    with_text_prompt,
)
from rewardbox.tasks.training.prompts import for_prompts

if TYPE_CHECKING:
    import datasets

logger = logging.getLogger(__name__)

Tasks = TypeVar("Tasks", bound="TaskSet")

_MAX_IDS_TO_SUGGEST_FROM = 1000
_SAMPLE_SIZE = 64
_MAX_LINES_WARNED_OF = 10


class StoredRow(NamedTuple):
    place: str
    number: int


class BuiltIn(NamedTuple):
    """A built-in task by its name, so that a `seed` can still draw its cases."""

    name: str


class Folder(NamedTuple):
    """What a task's folder holds. Whether that makes a task may depend on the overrides."""

    place: str
    fields: Mapping[str, Any]


class Unreadable(NamedTuple):
    """A line of a file that is no row. It takes up a number, and has no id."""

    problem: str


Entry = StoredRow | BuiltIn | Folder | Environment | InvalidTask


class TaskSet(Mapping[str, Environment]):
    """From `load_tasks`: tasks by id, each built when used. A broken one raises `InvalidTask`.

    Attributes:
        skipped: The place and cause of each row that is not here: lines that could not be read,
            and after `valid()` the broken tasks too.
    """

    def __init__(
        self,
        source: str,
        rows: "Spool | datasets.Dataset",
        columns: Columns,
        entries: Iterable[tuple[str | None, Entry | Unreadable]],
    ) -> None:
        self._source, self._rows, self._columns = source, rows, columns
        self._entries: dict[str, Entry] = {}
        self._overrides: dict[str, Any] = {}
        self._cache_key = os.urandom(16)
        self.skipped: list[str] = []
        for task_id, entry in entries:
            if isinstance(entry, Unreadable):
                self._skip(entry.problem)
            else:
                self._add(task_id, entry)

    def find(self, task_id: object) -> Environment | InvalidTask:
        """The task, or the reason why there is none. A scorer takes either."""
        key = id_text(task_id)
        entry = self._entries.get(key)
        if entry is None:
            if self.skipped:
                hint = f" It may be in {self.skipped[0]}"
            else:
                hint = suggest(key, self) if len(self) <= _MAX_IDS_TO_SUGGEST_FROM else ""
            return InvalidTask(f"{self._source} has no task {key!r:.80}.{hint}")
        if isinstance(entry, InvalidTask):
            return entry
        if isinstance(entry, Environment) and not self._overrides:
            return entry
        return task_cache.get((self._cache_key, key), lambda: self._build(key, entry))

    def row(self, task_id: object) -> Row:
        """The task's row as it was read. For a task that came from no row, its stored form."""
        entry = self._entries[id_text(task_id)]
        if isinstance(entry, StoredRow):
            return self._rows[entry.number]
        stored: dict[str, Any] = long_json.loads(self[id_text(task_id)].to_json())
        return stored | {"name": id_text(task_id)}

    def replace(self, **overrides: Any) -> Self:
        """A copy of the set, with these fields replaced in each task that has them."""
        [changed] = replace_in_all([self], overrides)
        return changed

    def select(self, task_ids: Iterable[object]) -> Self:
        """The set of these tasks alone. An id that is not here raises `KeyError`."""
        chosen = copy.copy(self)
        chosen._entries = {key: self._entries[key] for key in map(id_text, task_ids)}
        return chosen

    def valid(self) -> Self:
        """The set without its broken tasks, which a warning counts and `skipped` lists."""
        found = ((task_id, self.find(task_id)) for task_id in self)
        broken = {task_id: str(env) for task_id, env in found if isinstance(env, InvalidTask)}
        if broken:
            first = next(iter(broken.values()))
            if len(broken) == len(self):
                raise InvalidTask(f"every task is broken. The first: {first}")
            logger.warning("Left out %d broken tasks. The first: %s", len(broken), first)
        sound = self.select(task_id for task_id in self if task_id not in broken)
        sound.skipped = [*self.skipped, *broken.values()]
        return sound

    def to_dataset(self, *, chat: bool = True) -> "datasets.Dataset":
        """A `train_dataset` with the columns `prompt`, `task_id` and `rewardbox_task`.

        Each row holds its whole task, so it suits a reward function with this set or with none.
        It keeps its chat and its other columns too, as do the rows for other rewards. Broken tasks
        are left out, with a warning.

        Args:
            chat: Give each prompt as messages. Otherwise it is plain text.
        """
        require("datasets", extra="datasets")
        ours, others = split_mix(self)
        rows = dict(zip(ours, training_rows(ours, chat), strict=True))
        reserved = reserved_by_trl()
        for key in others:
            kept = still_foreign(with_columns({}, kept_row(key, self.row(key)), reserved))
            rows[key] = kept if chat else with_text_prompt(kept)
        return as_dataset([rows[key] for key in self if key in rows])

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

    def _skip(self, problem: str) -> None:
        self.skipped.append(problem)
        if len(self.skipped) <= _MAX_LINES_WARNED_OF:
            logger.warning("%s", problem)

    def _add(self, task_id: str | None, entry: Entry) -> None:
        key = task_id or str(len(self) + len(self.skipped))
        earlier = self._entries.setdefault(key, entry)
        if earlier is not entry and self._content(earlier) != self._content(entry):
            problem = f"a different task has the id {key!r} too"
            self._entries[key] = InvalidTask(f"{self._place_of(entry)}: {problem}")

    def _content(self, entry: Entry) -> object:
        if isinstance(entry, BuiltIn):
            return built_in_with(entry.name, {})
        return clean_row(self._rows[entry.number]) if isinstance(entry, StoredRow) else entry

    def _place_of(self, entry: Entry) -> str:
        return entry.place if isinstance(entry, StoredRow | Folder) else self._source

    def _build(self, key: str, entry: StoredRow | BuiltIn | Folder | Environment) -> TaskOrError:
        try:
            if isinstance(entry, StoredRow):
                row = self._rows[entry.number]
                env = environment_from_row(row, columns=self._columns, **self._overrides)
            elif isinstance(entry, BuiltIn):
                env = built_in_with(entry.name, self._overrides)
            elif isinstance(entry, Folder):
                env = from_fields(entry.fields, self._overrides)
            else:
                env = with_overrides(entry, self._overrides)
            env = env if env.name else env.replace(name=key)
            _ = env.digest  # a task that cannot be stored fails here
            return env
        except InvalidTask as error:
            sort = ForeignRow if isinstance(error, ForeignRow) else InvalidTask
            return sort(f"{self._place_of(entry)}, task {key!r:.80}: {error}")


def inferred_in(tasks: TaskSet, task_id: str) -> dict[str, str]:
    """What was worked out about a sound task, under the option or the field that would set it."""
    env, entry = tasks[task_id], tasks._entries[task_id]
    if isinstance(entry, Folder):
        return {"kind": env.kind} | env.inferred
    if not isinstance(entry, StoredRow):
        return env.inferred
    row = tasks.row(task_id)
    reading = read_row(row, tasks._columns, tasks._overrides)
    conventions = {
        name: str(value).lower()
        for name, value in reading.fields.items()
        if value and isinstance(value, int | float) and name not in {*row, *tasks._overrides}
    }
    found = {"columns": f"the row's format is {reading}", "kind": env.kind}
    return found | conventions | env.inferred


def split_mix(tasks: TaskSet, *, is_one_of_several: bool = False) -> tuple[TaskSet, list[str]]:
    """The sound tasks, and the ids of the rows that another reward could be trained on."""
    foreign = (key for key in tasks if isinstance(tasks.find(key), ForeignRow))
    others = dict.fromkeys(key for key in foreign if prompt_of(tasks.row(key)))
    if not others or (len(others) == len(tasks) and not is_one_of_several):
        return tasks.valid(), []
    first = tasks.find(next(iter(others)))
    logger.warning("Kept %d rows for other rewards to score. The first: %s", len(others), first)
    return tasks.select(key for key in tasks if key not in others).valid(), list(others)


def replace_in_all(sets: Collection[Tasks], overrides: Overrides) -> list[Tasks]:
    """The sets with these fields replaced. An override that reaches none of them warns."""
    check_overrides(overrides)
    if not overrides:
        return list(sets)
    changed = [copy.copy(tasks) for tasks in sets]
    for tasks in changed:
        tasks._overrides, tasks._cache_key = {**tasks._overrides, **overrides}, os.urandom(16)
    unreached, seen = may_miss(overrides), 0
    sampled = ((each, task_id) for each in changed for task_id in sample_of(each))
    for tasks, task_id in sampled:
        if not unreached:
            break
        if isinstance(tasks._entries[task_id], BuiltIn):
            unreached.discard("seed")
        if isinstance(env := tasks.find(task_id), Environment):
            unreached, seen = unreached - reached_by(env, overrides), seen + 1
    if seen:
        total = sum(map(len, sets))
        warn_of_unreached(unreached, "the tasks" if seen == total else f"{seen} sampled tasks")
    return changed


def sample_of(tasks: TaskSet) -> list[str]:
    """A few ids from all over a set, since building every task of a large one takes minutes."""
    ids = list(tasks)
    if len(ids) <= _SAMPLE_SIZE:
        return ids
    return [ids[n * (len(ids) - 1) // (_SAMPLE_SIZE - 1)] for n in range(_SAMPLE_SIZE)]


def training_rows(tasks: TaskSet, chat: bool, **own: str) -> Iterator[dict[str, Any]]:
    """A row of `to_dataset` for each task, with the columns in `own` too."""
    for task_id, env in for_prompts(tasks.items()):
        carried = carried_by(tasks.row(task_id), task_id, env)
        yield training_row({**own, "task_id": task_id}, env, carried, chat)


def as_dataset(rows: Sequence[Row]) -> "datasets.Dataset":
    types = column_types()
    for row in rows:
        types.add(row)
    types.settle(for_table=True)
    dataset = require("datasets", extra="datasets").Dataset
    return dataset.from_dict(as_columns([types.fit(row) for row in rows]))
