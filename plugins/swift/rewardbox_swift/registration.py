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
        name: What to give to `--reward_funcs`, `--callbacks` and `--multi_turn_scheduler`.
        safe_mode: As for `Episode`.
        options: As for `RewardFunction`, such as `timeout=`, `routes=` and `log_dir=`.
    """
    episodes = require("rewardbox_swift.episodes", extra="swift")
    from swift.callbacks import callbacks_map
    from swift.rewards import orms
    from swift.rollout.multi_turn import multi_turns

    from rewardbox_swift.metrics import LogShares

    reward = RewardFunction(env, scorer, name=name, **options)
    # ms-swift logs a reward under the name of its class.
    named = type(name, (SwiftReward,), {})(reward)
    orms[name] = lambda args=None: named
    callbacks_map[name] = functools.partial(LogShares, name, named.flags)
    multi_turns[name] = functools.partial(episodes.EpisodeScheduler, reward, safe_mode)
