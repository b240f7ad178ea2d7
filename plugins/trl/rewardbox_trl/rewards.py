"""The translation between TRL's calls and a rewardbox reward function."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, get_args

from rewardbox import (
    AsyncRewardFunction,
    AsyncScorer,
    BatchResult,
    Completion,
    RewardFunction,
    Scorer,
    Status,
    TaskSpec,
)

# What TRL passes besides the dataset's columns.
_NOT_COLUMNS = {"completion_ids", "environments", "log_extra", "log_metric", "trainer_state"}


def make_trl_reward_fn(
    env: TaskSpec = None, scorer: Scorer | None = None, **options: Any
) -> "TrlReward":
    """Make a function for `reward_funcs=[...]`.

    Args:
        env: One task; a set of tasks, from which each row's `task_id` picks; or `None`, when each
            row's own columns define its task.
        scorer: Where and how to score. By default, locally.
        options: As for `RewardFunction`, such as `name=`, `timeout=` and `max_unscored_rate=`.
    """
    return TrlReward(RewardFunction(env, scorer, **options))


def make_trl_async_reward_fn(
    env: TaskSpec = None, scorer: Scorer | AsyncScorer | None = None, **options: Any
) -> "AsyncTrlReward":
    """The same, as a coroutine that TRL awaits together with its other async rewards."""
    return AsyncTrlReward(AsyncRewardFunction(env, scorer, **options))


# These are classes because `AsyncGRPOTrainer` pickles its rewards, which rules out closures.


class TrlReward:
    def __init__(self, reward: RewardFunction) -> None:
        self._reward, self.__name__ = reward, reward.__name__

    def __call__(self, completions: Sequence[Completion], **kwargs: Any) -> list[float | None]:
        batch = self._reward.call_with_details(completions, **_columns(kwargs))
        return _report(self._reward, batch, kwargs)


class AsyncTrlReward:
    def __init__(self, reward: AsyncRewardFunction) -> None:
        self._reward, self.__name__ = reward, reward.__name__

    async def __call__(
        self, completions: Sequence[Completion], **kwargs: Any
    ) -> list[float | None]:
        batch = await self._reward.call_with_details(completions, **_columns(kwargs))
        return _report(self._reward, batch, kwargs)


def _columns(kwargs: dict[str, Any]) -> dict[str, Any]:
    """The dataset's columns under their own names. TRL has renamed `prompt`."""
    kept = {name: value for name, value in kwargs.items() if name not in _NOT_COLUMNS}
    state = kwargs.get("trainer_state")
    step = {"step": state.global_step} if state else {}
    return {"prompt": kept.pop("prompts", None), **kept, **step}


def _report(
    reward: RewardFunction | AsyncRewardFunction, batch: BatchResult, kwargs: dict[str, Any]
) -> list[float | None]:
    statuses = [result.status for result in batch.results]
    if statuses and (log_metric := kwargs.get("log_metric")):
        # Always every status: ranks gather their metrics by name, and hang if the names differ.
        for status in get_args(Status):
            log_metric(f"{reward.__name__}/{status}", statuses.count(status) / len(statuses))
    if log_extra := kwargs.get("log_extra"):
        log_extra(f"{reward.__name__}/status", statuses)
    if "unscored" not in statuses or reward.unscored_reward is not None:
        return [reward.unscored_reward if score is None else score for score in batch.scores]

    # Beside a second reward TRL counts `None` as 0. The group's mean gives no advantage either way.
    columns = _columns(kwargs)
    prompts = columns["prompt"] or [None] * batch.total
    groups = list(zip(map(repr, prompts), reward.find_tasks(batch.total, **columns), strict=True))
    scored = defaultdict(list)
    for group, score in zip(groups, batch.scores, strict=True):
        if score is not None:
            scored[group].append(score)
    means = {group: fmean(scores) for group, scores in scored.items()}
    return [means.get(g) if s is None else s for g, s in zip(groups, batch.scores, strict=True)]
