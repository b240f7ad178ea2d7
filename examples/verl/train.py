"""Check a recipe, prepare its data, and hand over to verl.

python examples/verl/train.py examples/verl/code.yaml [ANY.HYDRA=OVERRIDE ...]
"""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import preflight


def main(arguments: list[str]) -> None:
    if not arguments or not Path(arguments[0]).is_file():
        sys.exit(f"The first argument must be a recipe.\n\n{__doc__}")
    preflight.need_packages('".[verl]"', "rewardbox", "verl")
    import hydra

    from prepare import prepare

    recipe = Path(arguments[0]).resolve()
    overrides = [f"recipe.home='{recipe.parent}'", *arguments[1:]]
    try:
        with hydra.initialize_config_dir(str(recipe.parent), version_base=None):
            config = hydra.compose(recipe.stem, overrides)
    except hydra.errors.HydraException as error:
        sys.exit(str(error))
    preflight.need_gpu("TRL's recipes have --smoke, for the CPU.")
    engine = config.actor_rollout_ref.rollout.name
    preflight.need_packages(f'"verl[{engine}]"', engine)
    preflight.need_model(config.actor_rollout_ref.model.path, "actor_rollout_ref.model.path")

    settings, data = config.recipe, Path(config.recipe.folder, "data")
    has_tools = config.actor_rollout_ref.rollout.multi_turn.enable
    form = "verl-tool" if has_tools else "verl"
    prepare(settings.family, form, data, settings.source, settings.smoke, settings.fields)
    devices = config.reward.custom_reward_function.reward_kwargs.get("devices")
    preflight.need_scoring(data / "train.jsonl", **{"devices": list(devices)} if devices else {})

    where = [f"--config-path={recipe.parent}", f"--config-name={recipe.stem}"]
    sys.stdout.flush()
    os.execv(sys.executable, [sys.executable, "-m", "verl.trainer.main_ppo", *where, *overrides])


if __name__ == "__main__":
    main(sys.argv[1:])
