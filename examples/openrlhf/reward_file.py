"""For `--reward.remote_url`. train.py copies it into a run's folder, beside its options."""

import json
from pathlib import Path

from rewardbox_openrlhf import make_openrlhf_reward_func

OPTIONS = json.loads(Path(__file__).with_suffix(".json").read_text())

reward_func = make_openrlhf_reward_func(**OPTIONS)
