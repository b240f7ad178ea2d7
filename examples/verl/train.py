"""Check a recipe, prepare its data, and hand over to verl.

python examples/verl/train.py examples/verl/code.yaml [ANY.HYDRA=OVERRIDE ...]
"""

import copy
import os
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))

import preflight


def need_training_packages(config: Any) -> None:
    """verl imports these only once Ray has started, and a plain `pip install verl` lacks them."""
    engine = config.actor_rollout_ref.rollout.name
    packages = [engine]
    if config.trainer.use_v1 or config.transfer_queue.enable:
        packages.append("TransferQueue")
    attention = config.actor_rollout_ref.model.override_config.get("attn_implementation")
    if attention in (None, "flash_attention_2"):
        packages.append("flash_attn")
    preflight.need_packages(f'"verl[{engine},fsdp]"', *packages)


def need_what_trains(config: Any) -> None:
    preflight.need_gpu("TRL's recipes have --smoke, for the CPU.")
    need_training_packages(config)
    preflight.need_model(config.actor_rollout_ref.model.path, "actor_rollout_ref.model.path")


def context_length(config: Any) -> list[str]:
    """Left unset, it is the most that the model takes, and that may not fit the engine's cache."""
    rollout = config.actor_rollout_ref.rollout
    if rollout.max_model_len is not None:
        return []
    tokens = rollout.prompt_length + rollout.response_length
    return [f"actor_rollout_ref.rollout.max_model_len={tokens}"]


def rehearse_the_reward(config: Any, tasks: Path) -> None:
    """Through verl's own loader of the reward function, with the recipe's settings for it."""
    from verl.trainer.ppo.reward import get_custom_reward_fn

    from rehearsal import rehearse
    from rewardbox import load_tasks

    config = copy.deepcopy(config)
    config.reward.custom_reward_function.reward_kwargs.log_dir = f"{config.recipe.folder}/rehearsal"
    function = get_custom_reward_fn(config)

    def reward(env: Any, reply: str) -> float | None:
        scores = function("rewardbox", f"</think>\n{reply}", env.to_json())
        return None if scores["unscored"] else scores["score"]

    rehearse(load_tasks(tasks).values(), reward)


def main(arguments: list[str]) -> None:
    if not arguments or not Path(arguments[0]).is_file():
        sys.exit(f"The first argument must be a recipe.\n\n{__doc__}")
    preflight.need_packages('".[verl]"', "rewardbox", "verl")
    preflight.need_release("verl", "0.9")
    import hydra

    from prepare import prepare

    recipe = Path(arguments[0]).resolve()
    overrides = [f"recipe.home='{recipe.parent}'", *arguments[1:]]
    try:
        with hydra.initialize_config_dir(str(recipe.parent), version_base=None):
            config = hydra.compose(recipe.stem, overrides)
    except hydra.errors.HydraException as error:
        sys.exit(str(error))
    settings, data = config.recipe, Path(config.recipe.folder, "data")
    if not settings.smoke:
        need_what_trains(config)

    has_tools = config.actor_rollout_ref.rollout.multi_turn.enable
    form = "verl-tool" if has_tools else "verl"
    prepare(settings.family, form, data, settings.source, settings.smoke, settings.fields)
    devices = config.reward.custom_reward_function.reward_kwargs.get("devices")
    preflight.need_scoring(data / "train.jsonl", **{"devices": list(devices)} if devices else {})
    if settings.smoke:  # a machine with no GPU gets this far
        rehearse_the_reward(config, data / "train.jsonl")
        need_what_trains(config)

    overrides += context_length(config)
    where = [f"--config-path={recipe.parent}", f"--config-name={recipe.stem}"]
    sys.stdout.flush()
    os.execv(sys.executable, [sys.executable, "-m", "verl.trainer.main_ppo", *where, *overrides])


if __name__ == "__main__":
    main(sys.argv[1:])
