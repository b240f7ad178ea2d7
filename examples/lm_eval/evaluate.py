"""Evaluate a model with lm-eval, on a recipe's held-out tasks or on any others.

python examples/lm_eval/evaluate.py runs/code/model runs/code/data/held_out.jsonl
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))

import preflight


def evaluate(
    model: str, tasks: str, limit: int | None, max_new_tokens: int, reward_gpus: list[int]
) -> dict[str, Any]:
    preflight.need_packages('".[lm-eval]" "lm-eval[hf]"', "rewardbox", "lm_eval", "accelerate")
    preflight.need_reward_gpus_apart(reward_gpus)
    overrides = {"devices": reward_gpus} if reward_gpus else {}
    preflight.need_scoring(tasks, **overrides)
    preflight.need_model(model, "the model")
    import torch
    from lm_eval import simple_evaluate

    from rewardbox_lm_eval import register_tasks

    register_tasks({"held_out": tasks}, **overrides)
    on_gpu = torch.cuda.is_available()
    results = simple_evaluate(
        model="hf",
        model_args={"pretrained": model, "dtype": "auto" if on_gpu else "float32"},
        device="cuda" if on_gpu else "cpu",
        batch_size=8,
        tasks=["rewardbox_held_out"],
        apply_chat_template=True,
        gen_kwargs={"max_gen_toks": max_new_tokens},
        limit=limit,
    )["results"]["rewardbox_held_out"]
    return {name: results[f"rewardbox_{name},none"] for name in ("score", "pass", "unscored")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a folder, or a name on the Hub")
    parser.add_argument("tasks", help="a dataset, a task folder or a built-in task")
    parser.add_argument("--limit", type=int, help="the most tasks to evaluate on")
    parser.add_argument("--max-new-tokens", type=int, default=1024)
    parser.add_argument("--reward-gpus", type=int, nargs="+", default=[], help="to time kernels on")
    parser.add_argument("--out", type=Path, help="a file for the metrics")
    arguments = parser.parse_args()
    limits = arguments.limit, arguments.max_new_tokens
    metrics = evaluate(arguments.model, arguments.tasks, *limits, arguments.reward_gpus)
    print(text := json.dumps({"version": 1, "model": arguments.model, **metrics}))
    if arguments.out:
        arguments.out.write_text(text + "\n")


if __name__ == "__main__":
    main()
