"""Several sources of tasks behind one reward function."""

import math
import os
import random
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rewardbox.environment import Environment
from rewardbox.errors import require
from rewardbox.tasks.sources.loading import load_tasks
from rewardbox.tasks.sources.task_set import TaskSet, as_dataset, replace_in_all, training_rows

if TYPE_CHECKING:
    import datasets

Member = Environment | Mapping[Any, Environment] | str | os.PathLike[str]


class EnvGroup:
    """Tasks of any kinds. A row's `task` column names a member, and its `task_id` a task in that.

    A trainer that has only a label can give both as `member/task_id`.

    >>> from rewardbox import RewardFunction
    >>> group = EnvGroup({"text": "reverse_string", "sums": "two_sum"})
    >>> RewardFunction(group)(["reverse_string = lambda s: s[::-1]"] * 2, task=["text", "sums"])
    [1.0, 0.0]

    Attributes:
        members: Each member's tasks, by its name.
        sampling_weights: Each member's part in `to_dataset`, or `None` to take every task once.
    """

    def __init__(
        self, members: Mapping[str, Member], *, sampling_weights: Mapping[str, float] | None = None
    ) -> None:
        """`members` holds whatever `load_tasks` takes."""
        if not isinstance(members, Mapping) or not members:
            raise ValueError("members must map at least one name to a task, a set or a path")
        if (weights := sampling_weights) is not None:
            if weights.keys() != members.keys():
                raise ValueError(f"sampling_weights must name each of {', '.join(members)}")
            if not all(0 <= w < math.inf for w in weights.values()) or not any(weights.values()):
                raise ValueError("sampling_weights must be 0 or more, and not all 0")
        self.sampling_weights = weights and dict(weights)
        self.members: dict[str, TaskSet] = {
            name: load_tasks([member] if isinstance(member, Environment) else member)
            for name, member in members.items()
        }

    def replace(self, **overrides: Any) -> "EnvGroup":
        """A copy of the group, with these fields replaced in each task that has them."""
        changed = replace_in_all(self.members.values(), overrides)
        members = dict(zip(self.members, changed, strict=True))
        return EnvGroup(members, sampling_weights=self.sampling_weights)

    def to_dataset(
        self, size: int | None = None, *, seed: int = 0, chat: bool = True
    ) -> "datasets.Dataset":
        """A shuffled `train_dataset`, as `TaskSet.to_dataset` gives, with `task` as well.

        Args:
            size: The number of rows. By default, as many as there are tasks.
            seed: Which rows are drawn. A member repeats a task only when it has used them all.
            chat: Give each prompt as messages. Otherwise it is plain text.
        """
        if size is not None and size < 1:
            raise ValueError(f"size must be at least 1, not {size}")
        require("datasets", extra="datasets")
        rng = random.Random(seed)
        sound = {name: tasks.valid() for name, tasks in self.members.items()}
        sizes = {name: len(tasks) for name, tasks in sound.items()}
        counts = _apportion(size or sum(sizes.values()), self.sampling_weights or sizes)
        rows = []
        for name, count in counts.items():
            ids = rng.sample(list(sound[name]), min(count, sizes[name]))
            drawn = list(training_rows(sound[name].select(ids), chat, task=name))
            rows += [drawn[number % len(drawn)] for number in range(count)]
        rng.shuffle(rows)
        return as_dataset(rows)

    @cached_property
    def components(self) -> tuple[str, ...]:
        """The components of all members, as the first sound task of each has them."""
        names: list[str] = []
        for tasks in self.members.values():
            sound = (env for env in map(tasks.find, tasks) if isinstance(env, Environment))
            if first := next(sound, None):
                names += first.shaped.components
        return tuple(dict.fromkeys(names))


def _apportion(total: int, weights: Mapping[str, float]) -> dict[str, int]:
    """Whole shares that add up to `total`, by the largest remainders."""
    exact = {name: total * weight / sum(weights.values()) for name, weight in weights.items()}
    counts = {name: int(share) for name, share in exact.items()}
    for name in sorted(exact, key=lambda n: counts[n] - exact[n])[: total - sum(counts.values())]:
        counts[name] += 1
    return counts
