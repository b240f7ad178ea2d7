"""Episodes for `GRPOTrainer(environment_factory=...)`."""

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from rewardbox import RewardboxError, RewardFunction, Scorer, TaskSpec
from rewardbox.plugin import fill_unscored, installed_if_older, shares, status_flags

_USE_THE_TOOL = "Pass it to the `submit` tool. Only what you submit counts."

# `GRPOTrainer` plays a whole batch on the main thread before it asks for any reward, so there an
# episode can look at the others. `AsyncGRPOTrainer` uses other threads, and asks as each one ends.
_on_main_thread: "weakref.WeakSet[RewardboxEpisode]" = weakref.WeakSet()


def make_trl_environment_factory(
    env: TaskSpec = None,
    scorer: Scorer | None = None,
    *,
    max_steps: int | None = None,
    safe_mode: bool = True,
    **options: Any,
) -> Callable[[], "RewardboxEpisode"]:
    """Give the model a `submit` tool. The reward is the episode's result, so it needs no other.

    Args:
        env: One task; a set, from which each row's `task_id` picks; or `None`, when each row's own
            columns define its task.
        scorer: Where and how to score. By default, locally.
        max_steps: As for `Episode`.
        safe_mode: As for `Episode`.
        options: As for `RewardFunction`, such as `timeout=`, `log_dir=` and `unscored_reward=`.
    """
    if version := installed_if_older("trl", "1.8"):
        # From 0.29 it would run the episodes, but never call `get_reward`.
        raise RewardboxError(
            f"episodes need TRL 1.8 or newer, and this is {version}. "
            'Run: pip install "trl>=1.8". make_trl_reward_fn works as it is.'
        )
    reward = RewardFunction(env, scorer, **options)
    return functools.partial(RewardboxEpisode, reward, max_steps=max_steps, safe_mode=safe_mode)


def episode_metrics(environments: Sequence[object], log_metric: Any, **_: Any) -> list[None]:
    """For `reward_funcs`. It pays nothing, and logs what `get_reward` has no hook to log."""
    ours = [each for each in environments if isinstance(each, RewardboxEpisode)]
    for key, share in shares([status_flags(each._episode.result()) for each in ours]).items():
        log_metric(f"rewardbox/{key}", share)
    return [None] * len(environments)


class RewardboxEpisode:
    """TRL makes a tool of each public method but `reset` and `get_reward`."""

    def __init__(self, reward: RewardFunction, **settings: Any) -> None:
        self._reward, self._settings = reward, settings

    def reset(self, **row: Any) -> str:
        self._episode = self._reward.start_episode(self._reward.find_task(row), **self._settings)
        self._group = self._reward, self._episode.env, row.get("prompt")
        if threading.current_thread() is threading.main_thread():
            _on_main_thread.add(self)
        return "".join(
            f"\n\n{part}" for part in (self._episode.setup_output, _USE_THE_TOOL) if part
        )

    def submit(self, answer: str) -> str:
        """Run your code or your answer, and see what happens.

        Args:
            answer: The code, or the answer in the form that the task asks for.
        """
        return self._episode.submit(str(answer))

    def get_reward(self) -> float | None:
        score = self._reward.record_episode(self._episode).score
        if score is not None:
            return score
        # Beside a second reward TRL counts `None` as 0, which would punish this episode.
        scores = [None, *self._scores_of_group()]
        return fill_unscored(scores, [0] * len(scores), self._reward.unscored_reward)[0]

    def _scores_of_group(self) -> list[float | None]:
        if self._reward.unscored_reward is not None or self not in _on_main_thread:
            return []
        group = [each for each in _on_main_thread if each._group == self._group]
        return [each._episode.result().score for each in group]
