"""Putting an environment in SkyRL's registry, where a row's `env_class` finds it."""

from typing import Any

from rewardbox import RewardFunction, Scorer, TaskSpec
from rewardbox.plugin import NeutralRewards, require


def register_with_skyrl(
    env: TaskSpec = None,
    scorer: Scorer | None = None,
    *,
    name: str = "rewardbox",
    safe_mode: bool = True,
    **options: Any,
) -> None:
    """Call this in the process that trains, which is SkyRL's entry point on Ray.

    Args:
        env: One task; a set, from which each row's `ground_truth` picks; or `None`, when that holds
            the task.
        scorer: Where and how to score. By default, locally.
        name: The `env_class` of the rows to score.
        safe_mode: As for `Episode`.
        options: As for `RewardFunction`, such as `timeout=`, `log_dir=` and `unscored_reward=`.
    """
    base = require("rewardbox_skyrl.env", extra="skyrl").RewardboxEnv
    from skyrl_gym.envs import register

    reward = RewardFunction(env, scorer, name=name, **options)
    # All the environments of a group are started before any of them is stepped.
    neutral = NeutralRewards(reward.unscored_reward, pause=0)
    # SkyRL copies registered arguments for every rollout, so the reward goes in the class.
    settings = {"reward": reward, "neutral": neutral, "safe_mode": safe_mode}
    register(id=name, entry_point=type("RewardboxEnv", (base,), settings))
