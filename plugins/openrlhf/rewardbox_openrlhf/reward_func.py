"""The file for OpenRLHF's `--reward.remote_url`. `rewardbox openrlhf path` prints where it is.

Each label holds its task, or names a built-in one, or one of `$REWARDBOX_TASKS`.
"""

import os

from rewardbox_openrlhf import make_openrlhf_reward_func

reward_func = make_openrlhf_reward_func(os.environ.get("REWARDBOX_TASKS") or None)
