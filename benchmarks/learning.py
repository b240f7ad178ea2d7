"""A launch-config run against policies that need no model: `learning.py RUN PICTURE`."""

import json
import random
import re
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

from matplotlib import pyplot

from offline import CONFIGS, best_answer
from rewardbox import load_tasks
from rewardbox_envs.launch_config import config_reward, parse_answer


def rows_of(path: Path) -> dict[str, dict]:
    tasks = load_tasks(path)
    return {
        task_id: {"best_config": env.best_config, "M": int(re.search(r"M=(\d+)$", task_id)[1])}
        for task_id, env in tasks.items()
    }


def baselines(train: list[dict], held_out: list[dict]) -> dict[str, float]:
    """Each is fitted to the training tasks, and scored on those that the model was."""
    rng, constant = random.Random(0), best_answer(train)
    print("The best constant:", constant)
    by_m = {m: [row for row in train if row["M"] == m] for m in {row["M"] for row in held_out}}
    lookup = {m: best_answer(rows) if rows else constant for m, rows in by_m.items()}
    policies = {
        "lookup by M": lambda row: lookup[row["M"]],
        "best constant": lambda row: constant,
        "random": lambda row: rng.choice(CONFIGS),
    }
    return {
        name: fmean(config_reward(policy(row), row["best_config"]) for row in held_out * 100)
        for name, policy in policies.items()
    }


def main(run: Path, picture: Path) -> None:
    train, held_out = (rows_of(run / f"data/{name}.jsonl") for name in ("train", "held_out"))
    logged = [json.loads(x) for path in run.glob("log/*") for x in path.read_text().splitlines()]
    history = json.loads((run / "trainer_state.json").read_text())["log_history"]
    curve = {row["step"]: row["eval_reward"] for row in history if "eval_reward" in row}
    last = [row for row in logged if row["task_id"] in held_out and row["step"] == max(curve)]
    lines = baselines([*train.values()], [held_out[row["task_id"]] for row in last])
    answers = Counter(json.dumps(parse_answer(row["completion"])) for row in last)
    print(f"Held out: {curve}\nBaselines: {lines}")
    print(f"The last {len(last)} answers, of which {len(answers)} differ: {answers.most_common(5)}")

    figure, axes = pyplot.subplots(figsize=(6.4, 3.2), layout="constrained")
    axes.plot([*curve], [*curve.values()], "o-", color="#0072b2")
    for name, score in lines.items():
        axes.axhline(score, color="#616e7c", linestyle="--", linewidth=0.8)
        axes.annotate(name, (0.5, score), (0, 3), ("axes fraction", "data"), "offset points")
    axes.set(xlabel="GRPO step", ylabel="Mean reward on held-out tasks", ylim=(0, 0.45))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
