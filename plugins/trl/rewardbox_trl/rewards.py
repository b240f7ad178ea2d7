"""The translation between TRL's calls and a rewardbox reward function."""

import asyncio
import functools
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, get_args

from rewardbox import (
    AsyncRewardFunction,
    AsyncScorer,
    BatchResult,
    Completion,
    Environment,
    Result,
    RewardboxError,
    RewardFunction,
    Scorer,
    Status,
    TaskSpec,
)
from rewardbox.plugin import ForeignWatch, Found, Share, SplitBatch, installed_if_older
from rewardbox_trl.components import USUAL, ComponentCheck, own_components
from rewardbox_trl.templates import with_template_read

Reward = RewardFunction | AsyncRewardFunction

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
            TRL shows a reward no chat template, so for a chat dataset pass the trainer's
            `tokenizer=` and any `chat_template_kwargs=`, or else `starts_in_reasoning=`.
    """
    return TrlReward(RewardFunction(env, scorer, **with_template_read(options)))


def make_trl_async_reward_fn(
    env: TaskSpec = None, scorer: Scorer | AsyncScorer | None = None, **options: Any
) -> "AsyncTrlReward":
    """Make a coroutine function, which TRL awaits together with its other async rewards.

    It takes the arguments of `make_trl_reward_fn`, and needs TRL 0.27 or newer.
    """
    if version := installed_if_older("trl", "0.27"):
        raise RewardboxError(
            f"TRL {version} does not await a reward. Use make_trl_reward_fn, which gives the same "
            'rewards, or run: pip install "trl>=0.27"'
        )
    return AsyncTrlReward(AsyncRewardFunction(env, scorer, **with_template_read(options)))


def make_trl_component_reward_fns(
    env: TaskSpec = None,
    scorer: Scorer | None = None,
    *,
    components: Sequence[str] = USUAL,
    **options: Any,
) -> list["ComponentReward"]:
    """A function for each component, which TRL logs and weights. Between them they score once.

    By default the components are the tasks' own. With no `env`, they are those of code.

    Raises:
        ValueError: The tasks have no component of some name.
    """
    if isinstance(components, str) or not components:
        raise ValueError(f"components must be a list of names, not {components!r}")
    reward = RewardFunction(env, scorer, **with_template_read(options))
    check = ComponentCheck(components)
    tasks, are_all = reward.lookup.sample()
    check.see_tasks(tasks, are_all=are_all)
    if components is USUAL:
        components = own_components(tasks)
    shared = SharedScoring(reward, check)
    return [ComponentReward(shared, component) for component in components]


# These are classes because `AsyncGRPOTrainer` pickles its rewards, which rules out closures.


class TrlReward:
    def __init__(self, reward: RewardFunction) -> None:
        self._reward, self.__name__ = reward, reward.__name__
        self._watch = ForeignWatch()

    def __call__(self, completions: Sequence[Completion], **kwargs: Any) -> list[float | None]:
        started, reward = time.perf_counter(), self._reward
        with _split_batch(self.__name__, reward, kwargs) as split:
            share = _share(reward, self._watch, len(completions), kwargs)
            batch = reward.run_batch(share.found, share.of(completions), **_call(share, kwargs))
            _report(reward, share, batch, started, kwargs)
            return _fill_unscored(split, batch.scores, share, kwargs)


class AsyncTrlReward:
    def __init__(self, reward: AsyncRewardFunction) -> None:
        self._reward, self.__name__ = reward, reward.__name__
        self._watch = ForeignWatch()

    async def __call__(
        self, completions: Sequence[Completion], **kwargs: Any
    ) -> list[float | None]:
        started, reward = time.perf_counter(), self._reward
        with _split_batch(self.__name__, reward, kwargs) as split:
            share = await asyncio.to_thread(_share, reward, self._watch, len(completions), kwargs)
            ours = share.of(completions)
            batch = await reward.run_batch(share.found, ours, **_call(share, kwargs))
            _report(reward, share, batch, started, kwargs)
            return await asyncio.to_thread(_fill_unscored, split, batch.scores, share, kwargs)

    # Older releases of TRL await only what `inspect.iscoroutinefunction` accepts. It never looks
    # at `__call__`, but takes an object for a function if that has a function's attributes.
    __code__ = __call__.__code__
    __defaults__ = None
    __kwdefaults__ = None
    __annotations__ = {}


class SharedScoring:
    """TRL calls its rewards in turn with the same batch, which is scored for the first."""

    def __init__(self, reward: RewardFunction, check: ComponentCheck) -> None:
        self.reward, self._check = reward, check
        self._watch = ForeignWatch()
        self._last: tuple[object, BatchResult] | None = None

    def score(
        self, completions: Sequence[Completion], kwargs: dict[str, Any]
    ) -> tuple[Share, BatchResult]:
        started = time.perf_counter()
        rows = self.reward.find_rows(len(completions), _columns(kwargs))
        share = Share([each.shaped for each in rows])
        tasks = share.tasks
        ids = [task.digest if isinstance(task, Environment) else None for task in tasks]
        call = _step(kwargs), repr(completions), repr(kwargs.get("prompts")), ids
        if (last := self._last) and last[0] == call:
            return share, last[1]
        self._watch.add(rows, kwargs.get("prompts"))
        batch = self.reward.run_batch(share.found, share.of(completions), **_call(share, kwargs))
        self._last = call, batch
        _report(self.reward, share, batch, started, kwargs)
        passes = [result for result in batch.results if result.passed]
        self._check.see_passes(
            [task for task in tasks if isinstance(task, Environment)],
            (name for result in passes for name in result.reward_components),
        )
        return share, batch


class ComponentReward:
    def __init__(self, shared: SharedScoring, component: str) -> None:
        self._shared, self._component = shared, component
        self.__name__ = f"{shared.reward.__name__}_{component}"

    def __call__(self, completions: Sequence[Completion], **kwargs: Any) -> list[float | None]:
        with _split_batch(self.__name__, self._shared.reward, kwargs) as split:
            share, batch = self._shared.score(completions, kwargs)
            values = [self._value(result) for result in batch.results]
            return _fill_unscored(split, values, share, kwargs)

    def _value(self, result: Result) -> float | None:
        """Where a kind has no `correctness` of its own, as a patch has not, that is its score."""
        if result.score is None:
            return None
        fallback = result.score if self._component == "correctness" else 0.0
        return result.reward_components.get(self._component, fallback)


def _columns(kwargs: dict[str, Any]) -> dict[str, Any]:
    """The dataset's columns under their own names. TRL has renamed `prompt`."""
    kept = {name: value for name, value in kwargs.items() if name not in _NOT_COLUMNS}
    return {"prompt": kept.pop("prompts", None), **kept}


def _share(reward: Reward, watch: ForeignWatch, count: int, kwargs: dict[str, Any]) -> Share:
    found = reward.find_rows(count, _columns(kwargs))
    watch.add(found, kwargs.get("prompts"))
    return Share(found)


def _call(share: Share, kwargs: dict[str, Any]) -> dict[str, Any]:
    prompts = kwargs.get("prompts")
    return {"step": _step(kwargs), "prompts": share.of(prompts) if prompts else None}


def _step(kwargs: dict[str, Any]) -> Any:
    return getattr(kwargs.get("trainer_state"), "global_step", None)


def _report(
    reward: Reward, share: Share, batch: BatchResult, started: float, kwargs: dict[str, Any]
) -> None:
    statuses = [result.status for result in batch.results]
    if share.size and (log_metric := kwargs.get("log_metric")):
        metrics: dict[str, float] = {}
        if statuses or not _ranks_may_log_apart():
            metrics = {s: statuses.count(s) / max(len(statuses), 1) for s in get_args(Status)}
        if _ranks_may_log_apart():
            metrics |= _means_by_family(share.found, batch)
        for name, value in {**metrics, "seconds": time.perf_counter() - started}.items():
            log_metric(f"{reward.__name__}/{name}", value)
    if log_extra := kwargs.get("log_extra"):
        log_extra(f"{reward.__name__}/status", [status or "" for status in share.spread(statuses)])


@functools.cache
def _ranks_may_log_apart() -> bool:
    """Older releases gather metrics name by name, and hang if the ranks' names differ."""
    return not installed_if_older("trl", "1.20")


def _means_by_family(found: Sequence[Found], batch: BatchResult) -> dict[str, float]:
    scores = defaultdict(list)
    for each, score in zip(found, batch.scores, strict=True):
        if score is not None:
            scores[each.family].append(score)
    return {f"score/{family}": fmean(values) for family, values in scores.items()}


def _split_batch(name: str, reward: Reward, kwargs: dict[str, Any]) -> SplitBatch:
    """`AsyncGRPOTrainer` and a user's own code may call a reward in one process alone.

    The other trainers pass their state, or in TRL 0.19 the tokens, from the main thread.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    in_all = "trainer_state" in kwargs or ("completion_ids" in kwargs and is_main_thread)
    return SplitBatch(name, reward.unscored_reward, step=_step(kwargs), in_every_process=in_all)


def _fill_unscored(
    split: SplitBatch, scores: list[float | None], share: Share, kwargs: dict[str, Any]
) -> list[float | None]:
    """Beside a second reward TRL counts `None` as 0, which would punish an unscored completion."""
    prompts = share.of(kwargs.get("prompts") or kwargs.get("prompt") or [None] * share.size)
    return share.spread(split.fill(share.found, prompts, scores))
