"""Reward functions, which every adapter wraps."""

import asyncio
import math
import numbers
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from rewardbox.environment import Environment, TaskOrError
from rewardbox.episodes.episode import Episode
from rewardbox.errors import InvalidTask
from rewardbox.records import BatchResult, Completion, Result
from rewardbox.replies.messages import Reply
from rewardbox.replies.template import Template
from rewardbox.rewards import run_log
from rewardbox.rewards.calls import FoundTasks, find_in_columns, prompts_in
from rewardbox.rewards.metrics import CheatWatch
from rewardbox.rewards.mixes import ForeignWatch, OurRows
from rewardbox.rewards.unscored import UnscoredWatch
from rewardbox.scoring.scorer import BaseScorer, Scorer, open_batch
from rewardbox.tasks.lookup.found import Found
from rewardbox.tasks.lookup.task_lookup import Routes, TaskLookup, TaskSpec
from rewardbox.tasks.rows.columns import Columns, Row
from rewardbox.tasks.sources.group import EnvGroup

Tasks = Sequence[Found | TaskOrError]

_SCORER_KEYS = "mode api_url api_key address deadline workers isolation retries".split()


class BaseRewardFunction:
    """The one implementation behind `RewardFunction` and `AsyncRewardFunction`.

    Attributes:
        lookup: Finds the task of a row, a label or an id.
        scorer: Where and how it scores.
        template: What it knows of the policy's chat template.
    """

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
        starts_in_reasoning: bool | None = None,
        routes: Routes | None = None,
        route_by: str = "data_source",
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
                1,000 completions, or of a larger call, are unscored. 1 never raises.
            log_dir: A folder for a log of every completion and result. By default,
                `$REWARDBOX_LOG_DIR`, if that is set. A call's `step=` is logged too.
            name: The `__name__` that trainers log this reward under.
            columns: For rows of another layout, each column that we read and its name in them.
            starts_in_reasoning: Whether the chat template opens the reasoning, so that a reply
                which never closes it has no answer. By default it does if the scorer says so, or
                if a call's `prompts` show it, or else if the policy's other replies do.
            routes: For a mix, each value of the column `route_by` that is ours, with the `env`,
                `columns` and overrides for its rows.
            route_by: That column.
            overrides: Fields to replace in every task, such as `timeout=` and `memory_mb=`.
        """
        self._watch, self._foreign = UnscoredWatch(max_unscored_rate), ForeignWatch()
        self._cheats = CheatWatch()
        if unscored_reward is not None and not _is_finite(unscored_reward):
            raise ValueError(f"unscored_reward must be a finite number, not {unscored_reward!r}")
        self.lookup = TaskLookup(
            env, columns=columns, overrides=overrides, routes=routes, route_by=route_by
        )
        self.scorer = scorer or Scorer()
        self.template = self.scorer.template.afresh(starts_in_reasoning)
        self._max_parallel = max_parallel
        self.unscored_reward = unscored_reward
        log_dir = log_dir or os.environ.get("REWARDBOX_LOG_DIR")
        self._log_dir = Path(log_dir).expanduser().absolute() if log_dir else None
        self._component_names: dict[str, None] = {}
        given = self.lookup.given
        suffix = f"_{given.name}" if isinstance(given, Environment) and given.name else ""
        self.__name__ = name or f"rewardbox{suffix}"

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """A reward from one flat mapping, which may hold the arguments of `Scorer` too.

        >>> RewardFunction.from_config({"env": "two_sum", "workers": 1, "timeout": 2}).__name__
        'rewardbox_two_sum'
        """
        options = dict(config)
        scorer = Scorer(**{key: options.pop(key) for key in _SCORER_KEYS if key in options})
        return cls(scorer=scorer, **options)

    def find_task(self, row: Row) -> Found:
        """The task that one row defines or names, with its id and its member of a group."""
        return self.lookup.find(row)

    def find_rows(self, count: int, columns: Mapping[str, Any]) -> list[Found]:
        """What `find_tasks` finds, each with its id and its member of a group."""
        return find_in_columns(self.lookup, count, columns)

    def find_tasks(self, count: int, /, **columns: Any) -> list[Environment | InvalidTask]:
        """The task of each of `count` rows. Keywords that are not lists so long are ignored."""
        return FoundTasks(self.find_rows(count, columns))

    def ours_among(self, found: Sequence[Found], prompts: Sequence[object] | None) -> OurRows:
        """Leave out the rows that are for other rewards. Raises if none is ever ours."""
        self._foreign.add(found, prompts)
        return OurRows(found)

    def start_episode(self, found: Found, **options: Any) -> Episode:
        """An episode on this reward's scorer. For a broken task, it is over and unscored."""
        return Episode(found, self.scorer, template=self.template, **options)

    def record_episode(self, episode: Episode) -> Result:
        """The episode's result, which is recorded with its last action."""
        return self.record(episode.found, episode.last_action, episode.result())

    def record(self, found: Found, text: Completion, result: Result, step: Any = None) -> Result:
        """Put a result that was reached elsewhere in the log, and under the watches."""
        self._log([found], [Template(False).read(text)], [result], step, None)
        self._watch_over([result])
        return result

    def _watch_over(self, results: Sequence[Result]) -> None:
        self._cheats.add(results)
        self._watch.add(results)

    def _read(
        self, completions: Sequence[Completion | Reply], prompts: Sequence[object] | None
    ) -> list[Reply]:
        if isinstance(completions, str):
            raise TypeError("expected a list of completions, not one string: wrap it in a list")
        if prompts is not None and len(prompts) != len(completions):
            raise ValueError(f"got {len(prompts)} prompts for {len(completions)} completions")
        return self.template.read_all([*completions], prompts)

    def _identify(self, tasks: Tasks | Found | TaskOrError, count: int) -> Sequence[Found]:
        if isinstance(tasks, Found | Environment | InvalidTask):
            return [self.lookup.identify(tasks)] * count
        if isinstance(tasks, FoundTasks) and tasks.is_unchanged():
            return tasks.found
        return [self.lookup.identify(task) for task in tasks]

    def _find(self, count: int, columns: dict[str, Any], shaped: bool) -> list[Found]:
        return [each.shaped if shaped else each for each in self.find_rows(count, columns)]

    def _log(
        self,
        found: Sequence[Found],
        replies: Sequence[Reply],
        results: Sequence[Result],
        step: Any,
        seconds: float | None,
    ) -> None:
        if self._log_dir:
            step = int(step) if isinstance(step, numbers.Integral) else None
            rows = zip(found, replies, results, strict=True)
            run_log.append(self._log_dir, self.__name__, step, seconds, rows)

    def _reward(self, result: Result) -> float | None:
        return self.unscored_reward if result.score is None else result.score

    def _rewards(self, batch: BatchResult) -> list[float | None]:
        return [self._reward(result) for result in batch.results]

    def _shaped(self, batch: BatchResult) -> list[Mapping[str, float | None]]:
        group = self.lookup.given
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
        self,
        tasks: Tasks,
        completions: Sequence[Completion | Reply],
        *,
        step: Any = None,
        prompts: Sequence[object] | None = None,
    ) -> BatchResult:
        """Score against what was found, with the log and the watch on unscored samples.

        `prompts`, one for each completion, show whether the chat template opened the reasoning.
        """
        started, found = time.perf_counter(), self._identify(tasks, len(completions))
        replies = self._read(completions, prompts)
        scoring = open_batch(self.scorer, self._max_parallel)
        batch = scoring.score([each.task for each in found], replies)
        self._log(found, replies, batch.results, step, time.perf_counter() - started)
        self._watch_over(batch.results)
        return batch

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
        tasks = self._find(len(completions), columns, shaped)
        prompts = prompts_in(columns, len(completions))
        return self.run_batch(tasks, completions, step=columns.get("step"), prompts=prompts)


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
        self,
        tasks: Tasks,
        completions: Sequence[Completion | Reply],
        *,
        step: Any = None,
        prompts: Sequence[object] | None = None,
    ) -> BatchResult:
        started, found = time.perf_counter(), self._identify(tasks, len(completions))
        replies = self._read(completions, prompts)
        scoring = open_batch(self.scorer, self._max_parallel)
        batch = await scoring.score_async([each.task for each in found], replies)
        if self._log_dir:
            seconds = time.perf_counter() - started
            await asyncio.to_thread(self._log, found, replies, batch.results, step, seconds)
        self._watch_over(batch.results)
        return batch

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
        tasks = await asyncio.to_thread(self._find, len(completions), columns, shaped)
        prompts = prompts_in(columns, len(completions))
        return await self.run_batch(tasks, completions, step=columns.get("step"), prompts=prompts)


reward_from_config = RewardFunction.from_config


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)
