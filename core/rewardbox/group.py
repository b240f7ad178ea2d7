"""Several sources of tasks behind one reward function."""

import math
import os
import random
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask, require, suggest
from rewardbox.rows import Row, row_id
from rewardbox.task_set import TaskSet, training_row
from rewardbox.tasks import load_tasks

if TYPE_CHECKING:
    import datasets

Member = Environment | Mapping[Any, Environment] | str | os.PathLike[str]


class EnvGroup:
    """Tasks of any kinds. A row's `task` column names a member, and its `task_id` a task in that.

    A trainer that has only a label can give both as `member/task_id`.

    >>> from rewardbox import RewardFunction
    >>> group = EnvGroup({"text": "reverse_string", "sums": "two_sum"}, weights={"text": 3})
    >>> RewardFunction(group)(["reverse_string = lambda s: s[::-1]"] * 2, task=["text", "sums"])
    [1.0, 0.0]

    Attributes:
        members: Each member's tasks, by its name.
        weights: Each member's part in what `to_dataset` draws, or `None` to take every task once.
    """

    def __init__(
        self, members: Mapping[str, Member], *, weights: Mapping[str, float] | None = None
    ) -> None:
        """`members` holds whatever `load_tasks` takes. One that `weights` leaves out weighs 1."""
        if not isinstance(members, Mapping) or not members:
            raise ValueError("members must map at least one name to a task, a set or a path")
        for name, weight in (weights or {}).items():
            if name not in members:
                raise ValueError(f"weights: there is no member {name!r}.{suggest(name, members)}")
            if not 0 <= weight < math.inf:
                raise ValueError(f"weights: {name!r} must be 0 or more, not {weight}")
        self.weights = None if weights is None else {n: weights.get(n, 1.0) for n in members}
        if self.weights and not any(self.weights.values()):
            raise ValueError("weights: at least one must be above 0")
        self.members: dict[str, TaskSet] = {
            name: load_tasks([member] if isinstance(member, Environment) else member)
            for name, member in members.items()
        }

    def replace(self, **overrides: Any) -> "EnvGroup":
        """The same group, with these fields replaced in each task that has them."""
        changed = {name: tasks.replace(**overrides) for name, tasks in self.members.items()}
        return EnvGroup(changed, weights=self.weights)

    def find(self, row: Row) -> Environment | InvalidTask:
        """The task that a row names, or the reason why there is none."""
        name, task_id = row.get("task"), row_id(row)
        if name is None and task_id is not None:
            owners = [n for n in self.members if f"{task_id}/".startswith(f"{n}/")]
            name = max(owners, key=len, default=None)
            task_id = task_id[len(name or "") + 1 :] or None
        if not isinstance(name, str) or name.strip() not in self.members:
            known = ", ".join(self.members)
            return InvalidTask(f"the row's `task` must be one of {known}, and is {name!r:.80}")
        tasks = self.members[name.strip()]
        if task_id is None and len(tasks) > 1:
            return InvalidTask(f"{name!r} is a set of tasks, so its rows need a `task_id`")
        return tasks.find(next(iter(tasks)) if task_id is None else task_id)

    def to_dataset(
        self, size: int | None = None, *, seed: int = 0, chat: bool = True
    ) -> "datasets.Dataset":
        """A shuffled `train_dataset`, as `TaskSet.to_dataset` gives, with `task` as well.

        Args:
            size: The number of rows. By default, as many as there are tasks.
            seed: Which rows are drawn. A member repeats a task only when it has used them all.
            chat: Give each prompt as one user message. Otherwise it is plain text.
        """
        if size is not None and size < 1:
            raise ValueError(f"size must be at least 1, not {size}")
        dataset, rng = require("datasets", extra="datasets").Dataset, random.Random(seed)
        sound = {name: tasks.valid() for name, tasks in self.members.items()}
        sizes = {name: len(tasks) for name, tasks in sound.items()}
        rows = []
        for name, count in _apportion(size or sum(sizes.values()), self.weights or sizes).items():
            ids = rng.sample(list(sound[name]), min(count, sizes[name]))
            drawn = [{"task": name, **training_row(i, sound[name][i], chat)} for i in ids]
            rows += [drawn[number % len(drawn)] for number in range(count)]
        rng.shuffle(rows)
        return dataset.from_list(rows)

    @cached_property
    def components(self) -> tuple[str, ...]:
        """The components of all members, as the first sound task of each has them."""
        names: list[str] = []
        for tasks in self.members.values():
            sound = (env for env in map(tasks.find, tasks) if isinstance(env, Environment))
            names += first.shaped.components if (first := next(sound, None)) else ()
        return tuple(dict.fromkeys(names))


def _apportion(total: int, weights: Mapping[str, float]) -> dict[str, int]:
    """Whole shares that add up to `total`, by the largest remainders."""
    exact = {name: total * weight / sum(weights.values()) for name, weight in weights.items()}
    counts = {name: int(share) for name, share in exact.items()}
    for name in sorted(exact, key=lambda n: counts[n] - exact[n])[: total - sum(counts.values())]:
        counts[name] += 1
    return counts
