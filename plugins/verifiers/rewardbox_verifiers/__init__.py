"""rewardbox's tasks as a `verifiers.v1` taskset, whose id is `rewardbox-verifiers`."""

from rewardbox.plugin import require

require("verifiers.v1", extra="verifiers")

# verifiers picks the taskset, the loop and the harness from this list. Left to itself, it would
# give the model a shell outside our sandbox.
from verifiers.v1.harnesses.null.harness import NullHarness  # noqa: E402

from rewardbox_verifiers.taskset import RewardboxEnv, RewardboxTaskset  # noqa: E402

__all__ = ["NullHarness", "RewardboxEnv", "RewardboxTaskset"]
