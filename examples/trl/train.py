"""Train a recipe with GRPO, and score its held-out tasks before and after.

    python examples/trl/train.py examples/trl/code.yaml [--smoke] [--ANY_SETTING VALUE ...]

It runs under `accelerate launch` too.
"""

import functools
import json
import random
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))

import preflight

preflight.need_packages('".[trl]"', "rewardbox", "trl")
preflight.need_release("trl", "1.0")

import transformers
import trl
from accelerate import PartialState

from prepare import prepare
from rehearsal import rehearse
from rewardbox import Environment, TaskSet, load_tasks
from rewardbox_trl import make_trl_environment_factory, make_trl_reward_fn
from run_folder import Run, absolute_if_local, claim
from settings import Recipe, read_settings
from warm_up import teach_the_format


def claim_the_folder(recipe: Recipe, model: str, args: trl.GRPOConfig) -> None:
    folder = Path(args.output_dir)
    run = Run(
        trainer="trl",
        family=recipe.family,
        source=absolute_if_local(recipe.source),
        fields=recipe.fields,
        model=absolute_if_local(model),
        episodes=bool(recipe.episode_steps),
        smoke=recipe.smoke,
    )
    claim(
        folder,
        run,
        [*folder.glob("checkpoint-*"), *folder.glob("model")],
        resumes=bool(args.resume_from_checkpoint),
        setting="--output_dir",
        to_resume="--resume_from_checkpoint CHECKPOINT",
    )


def need_a_batch(rows: int, args: trl.GRPOConfig) -> None:
    """TRL drops a batch that it cannot fill, and so would have none."""
    prompts = args.generation_batch_size // args.num_generations
    if rows < prompts:
        sys.exit(
            f"There are {rows} training tasks, too few for a batch of {prompts}. Give a larger "
            "source, or lower --gradient_accumulation_steps or --per_device_train_batch_size."
        )


def load_data(recipe: Recipe, folder: Path) -> tuple[TaskSet, TaskSet]:
    overrides, processes = recipe.overrides, PartialState()
    if processes.is_main_process:
        data = recipe.source, recipe.smoke, recipe.fields
        prepare(recipe.family, "trl", folder, *data, timed=bool(recipe.reward_gpus))
    processes.wait_for_everyone()
    if processes.is_local_main_process:  # one for each node
        preflight.need_shared([folder / "train.jsonl"])
        preflight.need_scoring(folder / "train.jsonl", **overrides)
    processes.wait_for_everyone()
    train = load_tasks(folder / "train.jsonl", **overrides)
    held_out = load_tasks(folder / "held_out.jsonl", **overrides)
    sample = random.Random(0).sample(sorted(held_out), min(recipe.held_out_tasks, len(held_out)))
    return train, held_out.select(sample)


def rewards(recipe: Recipe, model: str, args: trl.GRPOConfig, log: str = "log") -> dict[str, Any]:
    options = {"log_dir": Path(args.output_dir, log), **recipe.overrides}
    tokenizer = transformers.AutoTokenizer.from_pretrained(model, padding_side="left")
    if not recipe.episode_steps:
        # From these the reward sees whether the template opens the model's reasoning.
        template = {"tokenizer": tokenizer, "chat_template_kwargs": args.chat_template_kwargs}
        return {"reward_funcs": make_trl_reward_fn(**template, **options)}
    if recipe.smoke:  # the small model's own template has no place for tools
        tokenizer.chat_template = (
            Path(trl.__file__).with_name("chat_templates").joinpath("qwen2_5.jinja").read_text()
        )
    factory = make_trl_environment_factory(max_steps=recipe.episode_steps, **options)
    return {"environment_factory": factory, "processing_class": tokenizer}


def as_the_trainer_would(parts: dict[str, Any], env: Environment, reply: str) -> float | None:
    """The reward for one reply, from what `rewards` gave."""
    if "reward_funcs" in parts:
        # The mark closes any reasoning that the model's template has opened.
        chat = [{"role": "assistant", "content": f"</think>\n{reply}"}]
        return parts["reward_funcs"]([chat], prompts=[env.prompt], rewardbox_task=[env.to_json()])[
            0
        ]
    episode = parts["environment_factory"]()
    episode.reset(rewardbox_task=env.to_json())
    episode.submit(reply)
    return episode.get_reward()


def summarise(history: list[dict[str, Any]]) -> dict[str, Any]:
    held_out = {row["step"]: row["eval_reward"] for row in history if "eval_reward" in row}
    summary = {
        "version": 1,
        "held_out_before": held_out.get(0),
        "held_out_after": held_out[max(held_out)],
    }
    if steps := [row for row in history if "rewardbox/seconds" in row]:
        on_rewards = sum(row["rewardbox/seconds"] for row in steps)
        summary["share_of_time_on_rewards"] = on_rewards / sum(row["step_time"] for row in steps)
    return summary


def main(arguments: list[str]) -> None:
    recipe, args, model_config = read_settings(arguments)
    out, model = Path(args.output_dir), model_config.model_name_or_path
    if PartialState().is_main_process:
        claim_the_folder(recipe, model, args)
    train, held_out = load_data(recipe, out / "data")
    need_a_batch(len(train), args)

    transformers.set_seed(args.seed)
    if recipe.smoke and PartialState().is_main_process:
        parts = rewards(recipe, model, args, log="rehearsal")
        rehearse(train.values(), functools.partial(as_the_trainer_would, parts))
    if recipe.warm_up_steps:
        model = teach_the_format(model, train, recipe.warm_up_steps, args)
    trainer = trl.GRPOTrainer(
        model=model,
        args=args,
        train_dataset=train.to_dataset(),
        eval_dataset=held_out.to_dataset(),
        peft_config=trl.get_peft_config(model_config),
        **rewards(recipe, model, args),
    )
    trainer.train(resume_from_checkpoint=args.resume_from_checkpoint)
    history = trainer.state.log_history
    if not any("eval_reward" in row for row in history if row["step"] == trainer.state.global_step):
        trainer.evaluate()
    trainer.save_state()
    if trainer.is_world_process_zero() and model_config.use_peft:
        # Merged, so that anything can load it.
        trainer.model.merge_and_unload().save_pretrained(out / "model")
        trainer.processing_class.save_pretrained(out / "model")
    elif not model_config.use_peft:
        trainer.save_model(str(out / "model"))

    if trainer.is_world_process_zero():
        summary = json.dumps(summarise(history), indent=2)
        (out / "summary.json").write_text(summary + "\n")
        print(f"{summary}\nThe model is in {out / 'model'}.")


if __name__ == "__main__":
    main(sys.argv[1:])
