"""Putting a reward and a scheduler in ms-swift's tables, where its flags find them by name."""

import functools
from typing import Any

from rewardbox import RewardFunction, Scorer, TaskSpec
from rewardbox.plugin import require
from rewardbox_swift.rewards import SwiftReward


def register_with_swift(
    env: TaskSpec = None,
    scorer: Scorer | None = None,
    *,
    name: str = "rewardbox",
    safe_mode: bool = True,
    **options: Any,
) -> None:
    """Call this in a file that `--external_plugins` names.

    Args:
        env: One task; a set, from which each row's `task_id` picks; or `None`, when each row's own
            columns define its task.
        scorer: Where and how to score. By default, locally.
        name: What to give to `--reward_funcs`, and for episodes to `--multi_turn_scheduler` too.
        safe_mode: As for `Episode`.
        options: As for `RewardFunction`, such as `timeout=`, `routes=` and `log_dir=`.
    """
    episodes = require("rewardbox_swift.episodes", extra="swift")
    from swift.rewards import orms
    from swift.rollout.multi_turn import multi_turns

    reward = RewardFunction(env, scorer, name=name, **options)
    # ms-swift logs a reward under the name of its class.
    orms[name] = functools.partial(type(name, (SwiftReward,), {}), reward)
    multi_turns[name] = functools.partial(episodes.EpisodeScheduler, reward, safe_mode)
