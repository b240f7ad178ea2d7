"""Check a recipe, prepare its data, and hand over to verl.

python examples/verl/train.py examples/verl/code.yaml [ANY.HYDRA=OVERRIDE ...]
"""

import copy
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

sys.path += [str(Path(__file__).parent), str(Path(__file__).parents[1])]

import verl_fitting

import preflight
import ray_nodes
from run_folder import RECORD, Run, absolute_if_local, claim

DEVICES = "reward.custom_reward_function.reward_kwargs.devices"
TENSORBOARD = "ray_kwargs.ray_init.runtime_env.env_vars.TENSORBOARD_DIR"


def compose(recipe: Path, overrides: list[str]) -> Any:
    import hydra

    try:
        with hydra.initialize_config_dir(str(recipe.parent), version_base=None):
            return hydra.compose(recipe.stem, overrides)
    except hydra.errors.HydraException as error:
        sys.exit(str(error))


def from_recipe_settings(config: Any, given: set[str]) -> list[str]:
    """What `recipe` means for verl. Paths are whole, since a cluster's workers start elsewhere."""
    folder, model = config.recipe.folder, config.actor_rollout_ref.model.path
    overrides = []
    if config.recipe.smoke and "recipe.folder" not in given:
        folder += "-smoke"
    if config.recipe.smoke and "trainer.resume_mode" not in given:
        overrides.append("trainer.resume_mode=disable")  # or a second smoke run would take no step
    if config.recipe.reward_gpus:
        overrides.append(f"++{DEVICES}={config.recipe.reward_gpus}")
    if "tensorboard" in config.trainer.logger and TENSORBOARD not in given:
        events = Path(os.environ.get("TENSORBOARD_DIR") or f"{folder}/tensorboard").absolute()
        overrides.append(f"++{TENSORBOARD}='{events}'")
    overrides.append(f"recipe.folder='{Path(folder).absolute()}'")
    overrides.append(f"actor_rollout_ref.model.path='{absolute_if_local(model)}'")
    return overrides


def reward_gpus(config: Any) -> list[int]:
    gpus = list(config.reward.custom_reward_function.reward_kwargs.get("devices") or [])
    if gpus and config.actor_rollout_ref.rollout.multi_turn.enable:
        sys.exit("In episodes the tool scores. Give it `devices` in tools.yaml, or use a server.")
    return gpus


def claim_the_folder(config: Any) -> None:
    settings, trainer = config.recipe, config.trainer
    run = Run(
        trainer="verl",
        family=settings.family,
        source=absolute_if_local(settings.source),
        fields=list(settings.fields),
        model=config.actor_rollout_ref.model.path,
        episodes=config.actor_rollout_ref.rollout.multi_turn.enable,
        smoke=settings.smoke,
    )
    # Unasked, verl goes on from any checkpoint, so the record must show that it is this run's.
    resumes_own = trainer.resume_mode == "auto" and Path(settings.folder, RECORD).exists()
    claim(
        Path(settings.folder),
        run,
        Path(trainer.default_local_dir).glob("global_step_*"),
        resumes=resumes_own or trainer.resume_mode == "resume_path",
        setting="recipe.folder=",
        to_resume="trainer.resume_mode=resume_path trainer.resume_from_path=CHECKPOINT",
    )


def has_a_trl_that_verl_cannot_load() -> bool:
    """If TRL is there at all, verl imports its value head, which the newest releases lack."""
    trl = importlib.util.find_spec("trl")
    if not trl or not trl.origin:  # examples/trl is no package
        return False
    return not any(Path(trl.origin).parent.rglob("modeling_value_head.py"))


def need_training_packages(config: Any) -> None:
    """verl imports these only once Ray has started, and a plain `pip install verl` lacks them."""
    engine = config.actor_rollout_ref.rollout.name
    packages = [engine]
    if config.trainer.use_v1 or config.transfer_queue.enable:
        packages.append("TransferQueue")
    attention = config.actor_rollout_ref.model.override_config.get("attn_implementation")
    if attention in (None, "flash_attention_2"):
        packages.append("flash_attn")
    if has_a_trl_that_verl_cannot_load():
        packages.append("trl==0.27.0")
    preflight.need_packages(f'"verl[{engine},fsdp]"', *packages)


def need_what_trains(config: Any, cluster: str | None) -> None:
    needs = verl_fitting.needs(config)
    ray_nodes.need_room(cluster, needs, reward_gpus(config))
    cpus = config.ray_kwargs.ray_init.num_cpus
    if cpus is not None and cpus < needs.cpus:
        sys.exit(
            f"verl reserves {needs.cpus} of Ray's CPUs, and would wait for ever with {cpus}. "
            "Raise ray_kwargs.ray_init.num_cpus, or leave it out."
        )
    if cpus is None and not cluster:
        ray_nodes.declare_enough_cpus(needs)
    need_training_packages(config)
    preflight.need_model(config.actor_rollout_ref.model.path, "actor_rollout_ref.model.path")


def need_scoring(config: Any, tasks: Path, cluster: str | None) -> None:
    overrides = {"devices": gpus} if (gpus := reward_gpus(config)) else {}
    if not cluster:
        preflight.need_scoring(tasks, **overrides)
        return
    model = config.actor_rollout_ref.model.path
    tools = config.actor_rollout_ref.rollout.multi_turn.tool_config_path
    ray_nodes.need_every_node_ready(cluster, tasks, overrides, model, tools)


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
    from prepare import prepare

    recipe = Path(arguments[0]).resolve()
    overrides = [f"recipe.home='{recipe.parent}'", *arguments[1:]]
    given = {override.partition("=")[0].lstrip("+") for override in arguments[1:]}
    overrides += from_recipe_settings(compose(recipe, overrides), given)
    config = compose(recipe, overrides)
    settings, data = config.recipe, Path(config.recipe.folder, "data")
    cluster = ray_nodes.cluster_address(config.ray_kwargs.ray_init.get("address"))
    if not settings.smoke:
        need_what_trains(config, cluster)
    claim_the_folder(config)

    form = "verl-tool" if config.actor_rollout_ref.rollout.multi_turn.enable else "verl"
    tasks = settings.source, settings.smoke, settings.fields
    prepare(settings.family, form, data, *tasks, timed=bool(reward_gpus(config)))
    need_scoring(config, data / "train.jsonl", cluster)
    if settings.smoke:  # a machine with no GPU gets this far
        rehearse_the_reward(config, data / "train.jsonl")
        need_what_trains(config, cluster)

    overrides += verl_fitting.context_length(config) + verl_fitting.batch_sizes(config, given)
    if not cluster:
        overrides += verl_fitting.worker_counts(config, given)
    where = [f"--config-path={recipe.parent}", f"--config-name={recipe.stem}"]
    sys.stdout.flush()
    os.execv(sys.executable, [sys.executable, "-m", "verl.trainer.main_ppo", *where, *overrides])


if __name__ == "__main__":
    main(sys.argv[1:])
