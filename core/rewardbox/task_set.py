"""A set of tasks, of any size."""

import copy
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from rewardbox import long_json
from rewardbox.cache import task_cache
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask, require, suggest
from rewardbox.rows import (
    Columns,
    Row,
    check_overrides,
    clean_row,
    environment_from_row,
    id_text,
    overrides_for,
)
from rewardbox.spool import Spool

if TYPE_CHECKING:
    import datasets

logger = logging.getLogger(__name__)

_MAX_IDS_TO_SUGGEST_FROM = 1000


class StoredRow(NamedTuple):
    place: str
    number: int


class TaskSet(Mapping[str, Environment]):
    """From `load_tasks`: tasks by id, each built when used. A broken one raises `InvalidTask`.

    Attributes:
        skipped: The place and cause of each row that is not here: lines that could not be read,
            and after `valid()` the broken tasks too.
    """

    def __init__(self, source: str, rows: "Spool | datasets.Dataset", columns: Columns) -> None:
        self._source, self._rows, self._columns = source, rows, columns
        self._entries: dict[str, StoredRow | Environment | InvalidTask] = {}
        self._overrides: dict[str, Any] = {}
        self._cache_key = os.urandom(16)
        self.skipped: list[str] = []

    def find(self, task_id: object) -> Environment | InvalidTask:
        """The task, or the reason why there is none. A scorer takes either."""
        key = id_text(task_id)
        entry = self._entries.get(key)
        if entry is None:
            few = len(self) <= _MAX_IDS_TO_SUGGEST_FROM
            hint = f" It may be in {self.skipped[0]}" if self.skipped else ""
            hint = hint or suggest(key, self if few else [])
            return InvalidTask(f"{self._source} has no task {key!r:.80}.{hint}")
        if isinstance(entry, StoredRow) or (self._overrides and isinstance(entry, Environment)):
            return task_cache.get((self._cache_key, key), lambda: self._build(key, entry))
        return entry

    def row(self, task_id: object) -> Row:
        """The task's row as it was read. For a task that came from no row, its stored form."""
        entry = self._entries[id_text(task_id)]
        if isinstance(entry, StoredRow):
            return self._rows[entry.number]
        stored: dict[str, Any] = long_json.loads(self[id_text(task_id)].to_json())
        return stored | {"name": id_text(task_id)}

    def replace(self, **overrides: Any) -> Self:
        """The same set, with these fields replaced in each task that has them."""
        check_overrides(overrides)
        changed = copy.copy(self)
        changed._overrides, changed._cache_key = self._overrides | overrides, os.urandom(16)
        return changed if overrides else self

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
        """A `train_dataset` with the columns `prompt`, `task_id` and `environment`.

        Each row holds its whole task, so it suits a reward function with this set or with none.
        Broken tasks are left out, with a warning.

        Args:
            chat: Give each prompt as one user message. Otherwise it is plain text.
        """
        dataset = require("datasets", extra="datasets").Dataset
        return dataset.from_list([training_row(*item, chat) for item in self.valid().items()])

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

    def _add(self, task_id: str | None, entry: StoredRow | Environment | InvalidTask) -> None:
        key = task_id or str(len(self) + len(self.skipped))
        earlier = self._entries.setdefault(key, entry)
        if earlier is not entry and self._content(earlier) != self._content(entry):
            place = getattr(entry, "place", self._source)
            self._entries[key] = InvalidTask(f"{place}: a different task has the id {key!r} too")

    def _content(self, entry: object) -> object:
        return clean_row(self._rows[entry.number]) if isinstance(entry, StoredRow) else entry

    def _build(
        self, key: str, entry: StoredRow | Environment
    ) -> tuple[Environment | InvalidTask, int]:
        try:
            if isinstance(entry, Environment):
                env = entry.replace(**overrides_for(type(entry), self._overrides))
            else:
                row = self._rows[entry.number]
                env = environment_from_row(row, columns=self._columns, **self._overrides)
            env = env if env.name else env.replace(name=key)  # so that a run log can name it
            return env, env._fingerprint[1]
        except InvalidTask as error:
            place = getattr(entry, "place", self._source)
            return InvalidTask(f"{place}, task {key!r:.80}: {error}"), 0


def training_row(task_id: str, env: Environment, chat: bool) -> dict[str, Any]:
    prompt = [{"role": "user", "content": env.prompt}] if chat else env.prompt
    return {"prompt": prompt, "task_id": task_id, "environment": env.to_json()}
