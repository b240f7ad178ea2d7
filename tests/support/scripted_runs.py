"""A recipe's real trainer on a CPU, with a tiny model whose replies and rewards are known."""

import json
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from rewardbox import load_tasks
from support import EXAMPLES, good_reply, good_score, read_jsonl, run

STAND_INS = Path(__file__).with_name("cpu_trainers")
STEPS, PROMPTS, GROUP = 2, 2, 4
FAMILIES = {"code": "code", "episodes": "code", "patches": "patches", "kernels": "kernels"}


class Rollout(NamedTuple):
    replies: list[str]
    reward: float
    status: str


def single_turns(env):
    right = Rollout([good_reply(env)], good_score(env), "passed")
    no_answer = Rollout(["I give up."], -1 if env.kind == "patch" else 0, "no_answer")
    if env.kind == "patch":
        return [right, no_answer, right, right]
    if env.kind == "kernel":  # the recipe pays 0.2 for a kernel that compiles and runs
        off_by_one = re.sub(r"(tl\.store\([^,]+, )", r"\g<1>1 + ", good_reply(env))
        wrong = Rollout([off_by_one], 0.2, "wrong")
    else:
        wrong = Rollout([returning("None", env)], 0, "wrong")
    return [right, wrong, no_answer, right]


def returning(value, env):
    return f"```python\ndef {env.entry_point}(*arguments):\n    return {value}\n```"


def episodes(env, through_a_tool):
    right, wrong = good_reply(env), [returning(f"'guess {n}'", env) for n in range(4)]
    at_once, after_feedback = Rollout([right], 1, "passed"), Rollout([wrong[0], right], 1, "passed")
    # The first two differ, since two engines may each make half of a group.
    group = [at_once, Rollout(wrong[1:], 0, "wrong"), after_feedback, at_once]
    if not through_a_tool:
        return group
    return [one._replace(replies=[*map(tool_call, one.replies), "Done."]) for one in group]


def tool_call(answer):
    call = {"name": "submit", "arguments": {"answer": answer}}
    return f"<tool_call>\n{json.dumps(call)}\n</tool_call>"


def save_tiny_model(folder, texts):
    """A random Qwen of one layer. Its tokenizer learns from `texts`, so nothing is downloaded."""
    import transformers

    transformers.set_seed(0)
    untrained = transformers.Qwen2Tokenizer(eos_token="<|im_end|>")
    tokenizer = untrained.train_new_from_iterator(texts, 2000, new_special_tokens=["<|im_start|>"])
    tokenizer.chat_template = (STAND_INS / "chat_template.jinja").read_text()
    config = transformers.Qwen2Config(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        eos_token_id=tokenizer.eos_token_id,
    )
    transformers.Qwen2ForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def list_as_installed(site, name, version):
    """The recipes and transformers look for a stand-in among the installed packages."""
    record = site / f"{name}-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (record / "top_level.txt").write_text(f"{name}\n")


def add_commands(folder):
    """Those of the full environment would run its own Python, and not the one that lies over it."""
    folder.mkdir()
    for name, module in {"ray": "ray.scripts.scripts", "rewardbox": "rewardbox"}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -m {module} "$@"\n')
        (folder / name).chmod(0o755)


class ScriptedRun:
    """A smoke run of one recipe, which is started in `home`."""

    def __init__(self, trainer, recipe, home):
        if trainer == "verl" and sys.version_info >= (3, 13):
            pytest.skip("verl needs Python older than 3.13")
        self.trainer, self.home, self.model = trainer, home, home / "tiny"
        self.recipe = EXAMPLES / trainer / f"{recipe}.yaml"
        self.folder = home / "runs" / f"{trainer}-{recipe}-smoke"

        prepare = [sys.executable, EXAMPLES / "prepare.py", FAMILIES[recipe], "--smoke"]
        done = run(*prepare, "--for=trl", "--out", home / "tasks")
        assert done.returncode == 0, done.stderr
        tasks = load_tasks([home / "tasks/train.jsonl", home / "tasks/held_out.jsonl"]).values()
        self.rollouts = {
            env.prompt: episodes(env, trainer == "verl")
            if recipe == "episodes"
            else single_turns(env)
            for env in tasks
        }
        script = {task: [one.replies for one in group] for task, group in self.rollouts.items()}
        (home / "script.json").write_text(json.dumps(script))
        replies = [text for group in script.values() for one in group for text in one]
        save_tiny_model(self.model, [*script, *replies])

        add_commands(home / "bin")
        if trainer != "trl":
            list_as_installed(home / "site", "vllm", "0.29.0")
        if trainer == "openrlhf":
            list_as_installed(home / "site", "flash_attn", "2.8.3")

    def variables(self, ray_folder, interface="lo"):
        """For every process of the run, on every node."""
        path = [STAND_INS, STAND_INS / f"for_{self.trainer}", self.home / "site"]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "SLURM_"))}
        return inherited | {
            "PATH": f"{self.home / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": ":".join(map(str, path)),
            "SCRIPT_FOLDER": str(self.home),
            "VERL_USE_EXTERNAL_MODULES": "verl_cpu_platform,verl_scripted_vllm",
            "DS_ACCELERATOR": "cpu",
            "TORCHDYNAMO_DISABLE": "1",  # verl compiles its entropy, which takes longer than a step
            "GLOO_SOCKET_IFNAME": interface,
            "HF_HUB_OFFLINE": "1",
            "HF_DATASETS_CACHE": str(self.home / "datasets"),
            "TRITON_CACHE_DIR": str(self.home / "triton"),
            "RAY_TMPDIR": str(ray_folder),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": "for-this-test",  # or Ray would write one in the user's home
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(200 << 20),
            "RAY_worker_niceness": "0",  # or any other program on the machine would starve them
            "RAY_memory_monitor_refresh_ms": "0",  # it would count other programs' memory
        }

    def settings(self):
        """A short run of the tiny model, with no flash-attn, that logs to TensorBoard.

        Under verl, `patches` is left to fit its batch to its few rows.
        """
        if self.trainer == "verl":
            return [
                "recipe.smoke=true",
                f"actor_rollout_ref.model.path={self.model}",
                f"actor_rollout_ref.rollout.n={GROUP}",
                *([] if self.recipe.stem == "patches" else [f"data.train_batch_size={PROMPTS}"]),
                "actor_rollout_ref.actor.optim.lr=0.01",
                f"trainer.total_training_steps={STEPS}",
                "trainer.logger=[console,tensorboard]",
                f"trainer.rollout_data_dir={self.home / 'dumps'}",
                "reward.num_workers=2",
                "actor_rollout_ref.rollout.agent.num_workers=1",
                "data.dataloader_num_workers=0",
                "+ray_kwargs.ray_init.include_dashboard=false",
                "trainer.device=cpu",
                "+actor_rollout_ref.model.override_config.attn_implementation=sdpa",
                "actor_rollout_ref.model.use_remove_padding=false",
                # FSDP 1, and FSDP 2's offloading, need an accelerator.
                "actor_rollout_ref.actor.strategy=fsdp2",
                "actor_rollout_ref.actor.fsdp_config.offload_policy=false",
            ]
        return [
            "--smoke",
            f"--actor.model_name_or_path={self.model}",
            f"--rollout.n_samples_per_prompt={GROUP}",
            f"--rollout.batch_size={PROMPTS}",
            f"--data.max_samples={STEPS * PROMPTS}",
            "--train.num_episodes=1",
            "--actor.adam.lr=0.01",
            f"--logger.tensorboard_dir={self.home / 'tensorboard'}",
            "--ds.attn_implementation=sdpa",
        ]

    def engine_notes(self):
        """What each engine noted, in order."""
        return [read_jsonl(path) for path in self.home.glob("engine-*.jsonl")]
