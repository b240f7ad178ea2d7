"""One of two ranks of `GRPOTrainer`, which share each group. It notes the advantages of each step.

`steps.json` has the four replies of each step.
"""

import json
import os
from pathlib import Path

from rewardbox import load_tasks
from rewardbox.plugin import installed_if_older
from rewardbox_trl import (
    make_trl_async_reward_fn,
    make_trl_component_reward_fns,
    make_trl_reward_fn,
)
from support import ADD, RIGHT
from support.fragile import BREAKS, fragile_scorer
from support.frameworks import trl_trainer

RANK = int(os.environ["RANK"])
STEPS = [group[2 * RANK : 2 * RANK + 2] for group in json.loads(Path("steps.json").read_text())]


def constant(completions, **_):
    return [1.0] * len(completions)


def advantages_with(rewards):
    script, advantages = list(STEPS[0]), []
    dataset = load_tasks([ADD]).to_dataset()
    settings = {"max_steps": len(STEPS), "num_generations": 4, "ddp_backend": "gloo"}
    trainer = trl_trainer("run", "GRPO", rewards, dataset, script, **settings)
    score = trainer._generate_and_score_completions

    def noted(inputs):
        script[:] = STEPS[len(advantages)]
        batch = score(inputs)
        advantages.append(batch["advantages"].tolist())
        return batch

    trainer._generate_and_score_completions = noted
    trainer.train()
    return advantages


def make(maker):
    return maker(ADD, fragile_scorer(), max_unscored_rate=1)


alone = make(make_trl_reward_fn)
several = [constant, make(make_trl_reward_fn), *make(make_trl_component_reward_fns)]
if not installed_if_older("trl", "0.27"):
    several += [make(make_trl_async_reward_fn), make(make_trl_async_reward_fn)]
noted = {"alone": advantages_with([alone])}
if RANK == 0:
    noted["by hand"] = alone([RIGHT, BREAKS])
noted["several"] = advantages_with(several)
Path(f"{RANK}.json").write_text(json.dumps(noted))
