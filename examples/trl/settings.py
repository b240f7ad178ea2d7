"""A recipe's settings, and the checks that need nothing loaded."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import trl

import preflight

HERE = Path(__file__).parent


@dataclass
class Recipe:
    """What a recipe sets, besides the fields of TRL's `GRPOConfig` and `ModelConfig`."""

    family: str = field(metadata={"help": "Which data examples/prepare.py is to make."})
    source: str | None = field(default=None, metadata={"help": "Your own data for that family."})
    fields: list[str] = field(
        default_factory=list, metadata={"help": "FIELD=VALUE, for all tasks."}
    )
    smoke: bool = field(default=False, metadata={"help": "A short run on the CPU."})
    held_out_tasks: int = field(default=256, metadata={"help": "The most to evaluate on."})
    warm_up_steps: int = field(default=0, metadata={"help": "On random launch configs."})
    episode_steps: int = field(default=0, metadata={"help": "Attempts, each through a tool."})
    reward_gpus: list[int] = field(default_factory=list, metadata={"help": "To time kernels on."})

    @property
    def overrides(self) -> dict[str, Any]:
        """What a task never stores."""
        return {"devices": self.reward_gpus} if self.reward_gpus else {}


def read_settings(arguments: list[str]) -> tuple[Recipe, trl.GRPOConfig, trl.ModelConfig]:
    """Each of these overrides the last: common.yaml, the recipe, smoke.yaml, the command line."""
    parser = trl.TrlParser([Recipe, trl.GRPOConfig, trl.ModelConfig])
    if not arguments or not Path(arguments[0]).is_file():
        if {"-h", "--help"} & set(arguments):
            parser.parse_args(["--help"])
        sys.exit(f"The first argument must be a recipe, such as {HERE / 'code.yaml'}.")
    path, flags = Path(arguments[0]), arguments[1:]

    settings = preflight.read_recipe(HERE / "common.yaml", path)
    if "--smoke" in flags:
        settings |= preflight.read_recipe(HERE / "smoke.yaml")
        settings["warm_up_steps"] = min(settings.get("warm_up_steps", 0), 1)
        settings.setdefault("output_dir", f"runs/{path.stem}-smoke")
    else:
        settings.setdefault("output_dir", f"runs/{path.stem}")
    if unknown := parser.set_defaults_with_config(**settings):
        sys.exit(f"{path}: there is no setting called {unknown[0].lstrip('-')}.")

    _check(parser.parse_args(flags))
    recipe, args, model_config = parser.parse_args_into_dataclasses(flags)
    args.model_init_kwargs = {"dtype": model_config.dtype, **(args.model_init_kwargs or {})}
    return recipe, args, model_config


def _check(given: Any) -> None:
    if not given.use_cpu:
        processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        preflight.need_gpu("Add --smoke to try it on the CPU.", processes, "--num_processes")
        preflight.need_reward_gpus_apart(given.reward_gpus)
        _need_a_process_for_each_gpu(given.model_init_kwargs)
    if given.episode_steps:
        preflight.need_release("trl", "1.8", "A recipe with episodes")
    if given.use_peft:
        preflight.need_packages("peft", "peft")
    if given.use_vllm:
        preflight.need_packages('"trl[vllm]"', "vllm")
    if given.warm_up_steps and given.family != "launch_configs":
        sys.exit("The warm-up is for launch configs. Set warm_up_steps to 0.")
    preflight.need_model(given.model_name_or_path, "--model_name_or_path")


def _need_a_process_for_each_gpu(model_init_kwargs: Any) -> None:
    """One process that sees several GPUs has TRL spread the model over them, or raise."""
    has_launcher = "LOCAL_RANK" in os.environ
    # It is a dict from a recipe, and JSON text from the command line.
    spreads_on_purpose = "device_map" in (model_init_kwargs or {})
    count = torch.cuda.device_count()
    if count > 1 and not has_launcher and not spreads_on_purpose:
        first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
        sys.exit(
            f"This one process sees {count} GPUs. To train on one, put "
            f"CUDA_VISIBLE_DEVICES={first} before the command. To train on all of them, write "
            f"`accelerate launch --num_processes {count}` in the place of `python`."
        )
