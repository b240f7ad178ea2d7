"""Teach SmolLM2-135M-Instruct with GRPO on a CPU, and compare it with lazy policies.

python examples/learning/train.py patches
"""

import argparse
import json
import random
import sys
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

sys.path.append(str(Path(__file__).parents[1]))

import preflight

preflight.need_packages('".[trl]"', "rewardbox", "trl")
preflight.need_release("trl", "1.0")

import datasets
import torch
import transformers
import trl

from lessons import LESSONS, Exercise, Lesson, Policy
from rewardbox import Scorer
from rewardbox_trl import make_trl_reward_fn

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HELD_OUT_SHARE, MAX_REPLY_TOKENS, STEPS_BETWEEN_TESTS = 0.2, 36, 10


def split(exercises: list[Exercise], rng: random.Random) -> tuple[list[Exercise], list[Exercise]]:
    subjects = [*dict.fromkeys(exercise.subject for exercise in exercises)]
    unseen = set(rng.sample(subjects, round(HELD_OUT_SHARE * len(subjects))))
    rng.shuffle(exercises)
    train = [exercise for exercise in exercises if exercise.subject not in unseen]
    return train, [exercise for exercise in exercises if exercise.subject in unseen]


def as_chat(prompt: str) -> str:
    """The chat template's own system message would be half of the tokens."""
    return f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n"


class Marks(NamedTuple):
    reward: float
    right: float  # the share of the replies that pass

    def __str__(self) -> str:
        return f"a reward of {self.reward:.2f}, and {self.right:.0%} right"


def marks_of(lesson: Lesson, exercises: list[Exercise], replies: list[str]) -> Marks:
    answers = [*map(lesson.as_answer, replies)]
    batch = Scorer().run_batch([exercise.task for exercise in exercises], answers)
    return Marks(fmean(batch.scores), batch.passed / len(replies))


def best_of(lesson: Lesson, policies: list[Policy], exercises: list[Exercise]) -> Marks:
    """It is chosen on the held-out tasks themselves, which favours it."""
    return max(marks_of(lesson, exercises, [*map(policy, exercises)]) for policy in policies)


class HeldOut(transformers.TrainerCallback):
    """Scores the model's likeliest replies, so that mere sharpening shows no gain."""

    def __init__(
        self, model: Any, tokenizer: Any, lesson: Lesson, exercises: list[Exercise], bf16: bool
    ) -> None:
        self._lesson, self._bf16 = lesson, bf16
        self._model, self._tokenizer, self._exercises = model, tokenizer, exercises
        self.curve: dict[int, Marks] = {}
        self.replies: list[str] = []

    def test(self) -> Marks:
        prompts = [as_chat(exercise.prompt) for exercise in self._exercises]
        batch = self._tokenizer(prompts, padding=True, return_tensors="pt")
        with torch.no_grad(), torch.autocast("cpu", enabled=self._bf16):
            tokens = self._model.generate(
                **batch, max_new_tokens=MAX_REPLY_TOKENS, do_sample=False, use_cache=True
            )
        new = tokens[:, batch.input_ids.shape[1] :]
        self.replies = self._tokenizer.batch_decode(new, skip_special_tokens=True)
        return marks_of(self._lesson, self._exercises, self.replies)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step % STEPS_BETWEEN_TESTS == 0 or state.global_step == args.max_steps:
            self.curve[state.global_step] = marks = self.test()
            print(f"Held out, after {state.global_step} steps: {marks}", flush=True)


def main(given: argparse.Namespace) -> None:
    lesson, rng = LESSONS[given.lesson], random.Random(given.seed)
    out = given.out or Path("runs", f"learning-{given.lesson}")
    train, held_out = split([*lesson.exercises(rng)], rng)
    held_out = held_out[: given.held_out]
    preflight.need_scoring([exercise.task for exercise in train[:3]])

    transformers.set_seed(given.seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    tester = HeldOut(model, tokenizer, lesson, held_out, given.bf16)
    untouched = tester.test()
    shared = {"output_dir": str(out), "seed": given.seed, "use_cpu": True, "bf16": given.bf16}
    shared |= {"gradient_checkpointing": False, "save_strategy": "no", "report_to": "none"}

    shown = [{"prompt": as_chat(asked), "completion": said} for asked, said in lesson.warm_up(rng)]
    if shown:
        warm_up = trl.SFTConfig(**shared, learning_rate=1e-4, num_train_epochs=1)
        trl.SFTTrainer(model, warm_up, train_dataset=datasets.Dataset.from_list(shown)).train()
    tester.curve[0] = tester.test() if shown else untouched
    print(f"Held out, untouched: {untouched}\nHeld out, before GRPO: {tester.curve[0]}", flush=True)

    rows = [{"prompt": as_chat(e.prompt), "environment": e.task.to_json()} for e in train]
    grpo = trl.GRPOConfig(
        **shared,
        max_steps=given.steps or lesson.steps,
        learning_rate=lesson.learning_rate,
        beta=lesson.kl_weight,
        num_generations=lesson.replies_to_a_task,
        per_device_train_batch_size=32,
        max_completion_length=MAX_REPLY_TOKENS,
    )
    score = make_trl_reward_fn(log_dir=out / "log")

    def reward(completions: list[str], **columns: Any) -> Any:
        return score(completions=[*map(lesson.as_answer, completions)], **columns)

    trainer = trl.GRPOTrainer(
        model,
        reward,
        grpo,
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=tokenizer,
        callbacks=[tester],
    )
    if trainer.ref_model:  # TRL loads it by the model's name, and so without the warm-up
        trainer.ref_model.load_state_dict(model.state_dict())
    trainer.train()

    lazy = {name: best_of(lesson, each, held_out) for name, each in lesson.lazy_policies().items()}
    summary: dict[str, object] = {
        "version": 1,
        "untouched": untouched.reward,
        "lazy": {name: marks.reward for name, marks in lazy.items()},
        "held_out": {step: marks.reward for step, marks in tester.curve.items()},
        "right": {name: marks.right for name, marks in (lazy | tester.curve).items()},
    }
    print(json.dumps(summary, indent=2))
    prompts = [exercise.prompt for exercise in held_out]
    summary["last_replies"] = dict(zip(prompts, tester.replies, strict=True))
    (out / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("lesson", choices=LESSONS)
    add("--steps", type=int, help="of GRPO (default: the lesson's own)")
    add("--held-out", type=int, default=64, help="tasks to test on (default: %(default)s)")
    add("--seed", type=int, default=0)
    add("--bf16", action="store_true", help="faster on a CPU that has instructions for it")
    add("--out", type=Path, help="(default: runs/learning-LESSON)")
    main(parser.parse_args())
