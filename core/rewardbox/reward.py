"""Reward functions, which every adapter wraps."""

import asyncio
import logging
import math
import numbers
import os
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rewardbox import run_log
from rewardbox.batch import TaskOrError
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask, TooManyUnscored
from rewardbox.group import EnvGroup
from rewardbox.records import BatchResult, Completion, Result
from rewardbox.rows import Columns
from rewardbox.scorer import BaseScorer, Scorer
from rewardbox.task_source import TaskSource, TaskSpec

logger = logging.getLogger(__name__)

_WINDOW = 1000
# A rate is taken over at least this many completions, so one broken group does not end a run.
_SMALLEST_SAMPLE = 200
_MAX_CAUSES_LOGGED = 100


class BaseRewardFunction:
    """The one implementation behind `RewardFunction` and `AsyncRewardFunction`."""

    def __init__(
        self,
        env: TaskSpec = None,
        scorer: BaseScorer | None = None,
        *,
        max_parallel: int | None = None,
        unscored_reward: float | None = None,
        max_unscored_rate: float = 0.1,
        log_dir: str | os.PathLike[str] | None = None,
        name: str | None = None,
        columns: Columns = None,
        **overrides: Any,
    ) -> None:
        """Set up a reward.

        Args:
            env: One task; a set of tasks, from which a `task_id` column picks; the name or path of
                either; an `EnvGroup`; or `None`, when each row's own columns define its task.
            scorer: Where and how to score. By default, locally.
            max_parallel: The most answers of one call that run at once.
            unscored_reward: The reward for a completion that could not be scored.
            max_unscored_rate: `TooManyUnscored` is raised when more than this share of the last
                1,000 completions are unscored. 1 never raises.
            log_dir: A folder for a log of every completion and result. By default,
                `$REWARDBOX_LOG_DIR`, if that is set. A call's `step=` is logged too.
            name: The `__name__` that trainers log this reward under.
            columns: For rows of another layout, each column that we read and its name in them.
            overrides: Fields to replace in every task, such as `timeout=` and `memory_mb=`.
        """
        if not 0 <= max_unscored_rate <= 1:
            raise ValueError(f"max_unscored_rate must be from 0 to 1, not {max_unscored_rate}")
        if unscored_reward is not None and not _is_finite(unscored_reward):
            raise ValueError(f"unscored_reward must be a finite number, not {unscored_reward!r}")
        self._source = TaskSource(env, columns, overrides)
        self._scorer = scorer or Scorer()
        self._max_parallel = max_parallel
        self.unscored_reward, self._max_unscored_rate = unscored_reward, max_unscored_rate
        log_dir = log_dir or os.environ.get("REWARDBOX_LOG_DIR")
        self._log_dir = Path(log_dir).expanduser().absolute() if log_dir else None
        self._recent_unscored: deque[bool] = deque(maxlen=_WINDOW)
        self._logged_causes: set[str] = set()
        self._component_names: dict[str, None] = {}
        given = self._source.given
        suffix = f"_{given.name}" if isinstance(given, Environment) and given.name else ""
        self.__name__ = name or f"rewardbox{suffix}"

    def find_tasks(self, count: int, /, **columns: Any) -> list[Environment | InvalidTask]:
        """The task of each of `count` rows. Keywords that are not lists so long are ignored."""
        columns = {name: values for name, values in columns.items() if _is_column(values, count)}
        if count and not columns and self._source.given is None:
            raise TypeError(
                "there is no task to score against: pass `env` when making the reward function, "
                f"or call it with the dataset's columns as lists of {count}"
            )
        rows = ({name: values[i] for name, values in columns.items()} for i in range(count))
        return self._source.find_each(rows)

    def _tasks(self, count: int, columns: dict[str, Any], shaped: bool) -> list[TaskOrError]:
        tasks = self.find_tasks(count, **columns)
        return [t.shaped if shaped and isinstance(t, Environment) else t for t in tasks]

    def _log(
        self,
        tasks: Sequence[TaskOrError],
        completions: Sequence[Completion],
        batch: BatchResult,
        step: Any,
        seconds: float | None = None,
    ) -> None:
        if self._log_dir:
            step = int(step) if isinstance(step, numbers.Integral) else None
            group = given if isinstance(given := self._source.given, EnvGroup) else None
            rows = group, tasks, completions, batch.results
            run_log.append(self._log_dir, self.__name__, step, seconds, *rows)

    def _watch(self, batch: BatchResult) -> BatchResult:
        """Log why completions went unscored, and raise if too many have."""
        self._recent_unscored.extend([result.score is None for result in batch.results])
        causes = [result.feedback for result in batch.results if result.score is None]
        if not causes:
            return batch
        for cause in causes:
            if cause not in self._logged_causes and len(self._logged_causes) < _MAX_CAUSES_LOGGED:
                self._logged_causes.add(cause)
                logger.warning("A completion is unscored: %r", cause)
        unscored, seen = self._recent_unscored.count(True), len(self._recent_unscored)
        if unscored > self._max_unscored_rate * max(seen, _SMALLEST_SAMPLE):
            message = (
                f"{unscored} of the last {seen} completions could not be scored. Fix the cause, "
                f"or raise max_unscored_rate from {self._max_unscored_rate}. "
                f"The latest cause: {causes[-1]!r}"
            )
            logger.error("%s", message)  # some trainers swallow exceptions
            raise TooManyUnscored(message)
        return batch

    def _reward(self, result: Result) -> float | None:
        return self.unscored_reward if result.score is None else result.score

    def _rewards(self, batch: BatchResult) -> list[float | None]:
        return [self._reward(result) for result in batch.results]

    def _shaped(self, batch: BatchResult) -> list[Mapping[str, float | None]]:
        group = self._source.given
        if not isinstance(group, EnvGroup):
            return [dict(r.reward_components) or {"score": self._reward(r)} for r in batch.results]
        # A verifier's own components are known only once it has given them.
        names = self._component_names
        names |= dict.fromkeys(
            [*group.components, *(n for r in batch.results for n in r.reward_components)]
        )
        return [
            dict.fromkeys(names, None if r.score is None else 0.0) | r.reward_components
            for r in batch.results
        ]

    def _per_test(self, batch: BatchResult) -> list[Mapping[str, float | None]]:
        return [
            {**{case.id: case.score for case in result.cases}, "overall": self._reward(result)}
            for result in batch.results
        ]


class RewardFunction(BaseRewardFunction):
    """Turns completions into rewards, in any training loop. It can be pickled.

    Each method takes the completions, and the dataset's columns as keywords of the same length.

    >>> reward = RewardFunction()
    >>> reward(["def f(): return 1", "def f(): return 2"], test_list=[["assert f() == 2"]] * 2)
    [0.0, 1.0]
    """

    def __call__(self, completions: Sequence[Completion], **columns: Any) -> list[float | None]:
        return self._rewards(self._run(completions, columns))

    def call_with_details(self, completions: Sequence[Completion], **columns: Any) -> BatchResult:
        """The whole result of each completion, with every component measured."""
        return self._run(completions, columns, shaped=True)

    def run_batch(
        self, tasks: Sequence[TaskOrError], completions: Sequence[Completion], *, step: Any = None
    ) -> BatchResult:
        """Score against what `find_tasks` gave, with the log and the watch on unscored samples."""
        started = time.perf_counter()
        batch = self._scorer._score(tasks, completions, self._max_parallel)
        self._log(tasks, completions, batch, step, time.perf_counter() - started)
        return self._watch(batch)

    def shaped_rewards(
        self, completions: Sequence[Completion], **columns: Any
    ) -> list[Mapping[str, float | None]]:
        """The reward components of each completion, or `{"score": ...}` if it has none."""
        return self._shaped(self._run(completions, columns, shaped=True))

    def per_test_rewards(
        self, completions: Sequence[Completion], **columns: Any
    ) -> list[Mapping[str, float | None]]:
        """For each completion, the score of each case by its id, and the reward as `overall`."""
        return self._per_test(self._run(completions, columns))

    def _run(
        self, completions: Sequence[Completion], columns: dict[str, Any], shaped: bool = False
    ) -> BatchResult:
        tasks = self._tasks(len(completions), columns, shaped)
        return self.run_batch(tasks, completions, step=columns.get("step"))


class AsyncRewardFunction(BaseRewardFunction):
    """A `RewardFunction` whose methods are awaited."""

    async def __call__(
        self, completions: Sequence[Completion], **columns: Any
    ) -> list[float | None]:
        return self._rewards(await self._run(completions, columns))

    async def call_with_details(
        self, completions: Sequence[Completion], **columns: Any
    ) -> BatchResult:
        return await self._run(completions, columns, shaped=True)

    async def run_batch(
        self, tasks: Sequence[TaskOrError], completions: Sequence[Completion], *, step: Any = None
    ) -> BatchResult:
        started = time.perf_counter()
        batch = await self._scorer._score_async(tasks, completions, self._max_parallel)
        if self._log_dir:
            seconds = time.perf_counter() - started
            await asyncio.to_thread(self._log, tasks, completions, batch, step, seconds)
        return self._watch(batch)

    async def shaped_rewards(
        self, completions: Sequence[Completion], **columns: Any
    ) -> list[Mapping[str, float | None]]:
        return self._shaped(await self._run(completions, columns, shaped=True))

    async def per_test_rewards(
        self, completions: Sequence[Completion], **columns: Any
    ) -> list[Mapping[str, float | None]]:
        return self._per_test(await self._run(completions, columns))

    async def _run(
        self, completions: Sequence[Completion], columns: dict[str, Any], shaped: bool = False
    ) -> BatchResult:
        tasks = await asyncio.to_thread(self._tasks, len(completions), columns, shaped)
        return await self.run_batch(tasks, completions, step=columns.get("step"))


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _is_column(values: Any, count: int) -> bool:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        return False
    return hasattr(values, "__getitem__") and hasattr(values, "__len__") and len(values) == count  # type: ignore[arg-type]
