"""The functions for `reward_funcs`."""

import asyncio
from collections.abc import Sequence
from typing import Any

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
    TaskSpec,
)
from rewardbox.plugin import OurRows, installed_if_older
from rewardbox_trl.call import Call
from rewardbox_trl.components import USUAL, ComponentCheck, own_components
from rewardbox_trl.templates import with_template_read


def make_trl_reward_fn(
    env: TaskSpec = None, scorer: Scorer | None = None, **options: Any
) -> "TrlReward":
    """Make a function for `reward_funcs=[...]`.

    Args:
        env: One task; a set of tasks, from which each row's `task_id` picks; or `None`, when each
            row's own columns define its task.
        scorer: Where and how to score. By default, locally.
        options: As for `RewardFunction`, such as `name=`, `timeout=` and `max_unscored_rate=`.
            `tokenizer=` and `chat_template_kwargs=` are for a trainer that shows a reward no chat
            template, such as `AsyncGRPOTrainer`.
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

    def __call__(self, completions: Sequence[Completion], **kwargs: Any) -> list[float | None]:
        call = Call(self._reward, completions, kwargs)
        with call.split(self.__name__) as split:
            call.find_ours()
            batch = self._reward.run_batch(**call.to_score())
            call.report(batch)
            return call.rewards(split, batch.scores)


class AsyncTrlReward:
    def __init__(self, reward: AsyncRewardFunction) -> None:
        self._reward, self.__name__ = reward, reward.__name__

    async def __call__(
        self, completions: Sequence[Completion], **kwargs: Any
    ) -> list[float | None]:
        call = Call(self._reward, completions, kwargs)
        with call.split(self.__name__) as split:
            await asyncio.to_thread(call.find_ours)
            batch = await self._reward.run_batch(**call.to_score())
            call.report(batch)
            return await asyncio.to_thread(call.rewards, split, batch.scores)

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
        self._last: tuple[object, OurRows, BatchResult] | None = None

    def score(self, call: Call) -> BatchResult:
        rows = [each.shaped for each in call.find_rows()]
        tasks = [each.task for each in rows]
        ids = [task.digest if isinstance(task, Environment) else type(task) for task in tasks]
        key = call.step, repr(call.completions), repr(call.prompts), ids
        if (last := self._last) and last[0] == key:
            _, call.ours, batch = last
            return batch
        call.ours = self.reward.ours_among(rows, call.prompts)
        batch = self.reward.run_batch(**call.to_score())
        self._last = key, call.ours, batch
        call.report(batch)
        self._check.see_passes(
            [task for task in tasks if isinstance(task, Environment)],
            (name for each in batch.results if each.passed for name in each.reward_components),
        )
        return batch


class ComponentReward:
    def __init__(self, shared: SharedScoring, component: str) -> None:
        self._shared, self._component = shared, component
        self.__name__ = f"{shared.reward.__name__}_{component}"

    def __call__(self, completions: Sequence[Completion], **kwargs: Any) -> list[float | None]:
        call = Call(self._shared.reward, completions, kwargs)
        with call.split(self.__name__) as split:
            batch = self._shared.score(call)
            return call.rewards(split, [self._value(result) for result in batch.results])

    def _value(self, result: Result) -> float | None:
        """Where a kind has no `correctness` of its own, as a patch has not, that is its score."""
        if result.score is None:
            return None
        fallback = result.score if self._component == "correctness" else 0.0
        return result.reward_components.get(self._component, fallback)
