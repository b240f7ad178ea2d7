"""rewardbox's tasks as Gymnasium environments. Importing this registers them."""

from rewardbox import list_environments
from rewardbox.plugin import require

_gymnasium = require("gymnasium", extra="gymnasium")

from rewardbox_gymnasium.env import RewardboxEnv  # noqa: E402

__all__ = ["RewardboxEnv"]

_gymnasium.register("rewardbox/Task-v0", f"{__name__}:RewardboxEnv")
for _name in list_environments():
    _gymnasium.register(f"rewardbox/{_name}-v0", f"{__name__}:RewardboxEnv", kwargs={"env": _name})
