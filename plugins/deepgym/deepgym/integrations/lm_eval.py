"""The `deepgym_*` tasks. For the command, `rewardbox lm-eval path --prefix deepgym` has them."""

from collections.abc import Sequence

import rewardbox
import rewardbox_lm_eval
from deepgym.registry import list_environments


def register_deepgym_tasks(env_names: Sequence[str] | None = None) -> list[str]:
    built_in = rewardbox.list_environments()
    names = env_names or [entry["id"] for entry in list_environments() if entry["id"] in built_in]
    if unknown := set(names) - set(built_in):
        raise ValueError(f"there is no built-in task called {min(unknown)!r}")
    rewardbox_lm_eval.register_tasks(prefix="deepgym")
    return [f"deepgym_{name}" for name in names]
