"""`swift_plugin.py` for one of two ranks, with a grader that can fail. It notes all rewards."""

import json
import os
from pathlib import Path

import swift_plugin
from swift.rlhf_trainers import GRPOTrainer

from rewardbox_swift import register_with_swift
from support.fragile import fragile_scorer

RANK = int(os.environ["RANK"])

register_with_swift(scorer=fragile_scorer())
for rollouts in swift_plugin.SCRIPT.values():
    del rollouts[: RANK * len(rollouts) // 2]


def note_rewards(trainer, samples):
    rewards = swift_plugin.compute_rewards(trainer, samples)
    Path(f"{RANK}.json").write_text(json.dumps(rewards[:, 0].tolist()))
    return rewards


GRPOTrainer._compute_rewards_per_func = note_rewards
