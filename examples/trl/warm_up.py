"""Teach a small model to answer with a launch config. It is shown no tuned one."""

import json
import random
from pathlib import Path

import datasets
import trl

from rewardbox import TaskSet

CHOICES = {
    "BLOCK_SIZE_M": (16, 32, 64, 128, 256),
    "BLOCK_SIZE_N": (32, 64, 128, 256),
    "BLOCK_SIZE_K": (32, 64, 128, 256),
    "GROUP_SIZE_M": (1, 4, 8, 16, 32, 64),
    "num_warps": (2, 4, 8),
    "num_stages": (2, 3, 4, 5),
}
BATCH = 8


def teach_the_format(model: str, tasks: TaskSet, steps: int, args: trl.GRPOConfig) -> str:
    """Fine-tune on random configs. Gives the folder of the new model."""
    folder = Path(args.output_dir, "warmed_up")
    if args.resume_from_checkpoint and (folder / "config.json").exists():
        return str(folder)
    rng, rows = random.Random(args.seed), []
    for task_id in rng.choices(sorted(tasks), k=steps * BATCH):
        env = tasks[task_id]
        config = {key: rng.choice(CHOICES[key]) for key in env.components if key in CHOICES}
        prompt = {"role": "user", "content": env.prompt}
        reply = {"role": "assistant", "content": json.dumps(config)}
        rows.append({"prompt": [prompt], "completion": [reply]})
    shared = ("use_cpu", "bf16", "gradient_checkpointing", "seed", "report_to", "model_init_kwargs")
    trainer = trl.SFTTrainer(
        model=model,
        args=trl.SFTConfig(
            output_dir=str(folder),
            max_steps=steps,
            per_device_train_batch_size=min(BATCH, args.per_device_train_batch_size),
            learning_rate=2e-4,
            save_strategy="no",
            **{name: getattr(args, name) for name in shared},
        ),
        train_dataset=datasets.Dataset.from_list(rows),
    )
    trainer.train()
    trainer.save_model()
    trainer.accelerator.wait_for_everyone()
    return str(folder)
