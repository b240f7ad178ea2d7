"""Check a recipe, prepare its data, and train with OpenRLHF between two evaluations.

python examples/openrlhf/train.py examples/openrlhf/code.yaml [--ANY.FLAG VALUE ...]
"""

import argparse
import json
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
sys.path += [str(HERE), str(HERE.parent)]

import openrlhf_fitting
from openrlhf_fitting import Flags

import preflight
import ray_nodes
from run_folder import Run, absolute_if_local, claim

MODEL = "actor.model_name_or_path"


def read_command(arguments: list[str]) -> tuple[argparse.Namespace, Flags, list[str]]:
    """Our own options, the flags of OpenRLHF that are read here, and its other flags."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    add = parser.add_argument
    add("recipe", type=Path)
    add("--source", help="your own data for the recipe's family")
    add("--smoke", action="store_true", help="a few tasks, with no download")
    add("--folder", type=Path, help="(default: runs/openrlhf-RECIPE, with -smoke for a smoke run)")
    add("--reward_gpus", type=int, nargs="+", default=[], help="to time kernels on")
    unlisted = {"default": argparse.SUPPRESS, "help": argparse.SUPPRESS}
    for name in (MODEL, "data.prompt_dataset", "ckpt.path", "ckpt.output_dir"):
        add(f"--{name}", **unlisted)
    for name in ("rollout.max_new_tokens", *openrlhf_fitting.SIZES):
        add(f"--{name}", type=int, **unlisted)
    add("--ckpt.load_enable", action="store_true", **unlisted)
    options, other_flags = parser.parse_known_args(arguments)
    flags = {name: value for name, value in vars(options).items() if "." in name}
    for name in flags.keys() & openrlhf_fitting.SIZES:
        if flags[name] < 1:
            parser.error(f"--{name} must be at least 1, not {flags[name]}")
    return options, flags, other_flags


def folders(options: argparse.Namespace, flags: Flags) -> tuple[Path, Flags]:
    """The run's folder and paths. They are whole, since a cluster's workers start elsewhere."""
    name = f"openrlhf-{options.recipe.stem}{'-smoke' if options.smoke else ''}"
    folder = (options.folder or Path("runs", name)).absolute()
    return folder, {
        MODEL: absolute_if_local(flags[MODEL]),
        "data.prompt_dataset": absolute_if_local(flags.get("data.prompt_dataset"))
        or folder / "data/train.openrlhf.jsonl",
        "eval.dataset": folder / "data/held_out.openrlhf.jsonl",
        "ckpt.path": Path(flags.get("ckpt.path", folder / "checkpoints")).absolute(),
        "ckpt.output_dir": Path(flags.get("ckpt.output_dir", folder / "model")).absolute(),
    }


def claim_the_folder(folder: Path, run: Run, flags: Flags) -> None:
    claim(
        folder,
        run,
        [*flags["ckpt.path"].glob("*"), *flags["ckpt.output_dir"].glob("config.json")],
        resumes=bool(flags.get("ckpt.load_enable")),
        setting="--folder",
        to_resume="--ckpt.load_enable",
    )


def reward_flag(folder: Path, episodes: bool, reward_options: dict[str, Any]) -> Flags:
    """Each engine loads a file from the run's folder, on whichever node it runs.

    A URL would have to hold its server's key, and OpenRLHF prints its flags and sends them to W&B.
    """
    name = "agent_file.py" if episodes else "reward_file.py"
    copy = Path(shutil.copyfile(HERE / name, folder / name))
    copy.with_suffix(".json").write_text(json.dumps(reward_options) + "\n")
    return {"train.agent_func_path" if episodes else "reward.remote_url": copy}


def rehearse_the_reward(tasks: Path, reward_options: dict[str, Any]) -> None:
    """With the calls that OpenRLHF makes."""
    from rehearsal import rehearse
    from rewardbox import load_tasks
    from rewardbox_openrlhf import make_openrlhf_reward_func

    reward_func = make_openrlhf_reward_func(**reward_options)

    def reward(env: Any, reply: str) -> float | None:
        scores = reward_func([env.prompt + reply], [env.prompt], [env.to_json()])
        return None if scores["extra_logs"]["unscored"] else scores["rewards"]

    rehearse(load_tasks(tasks).values(), reward)


def need_what_trains(flags: Flags, cluster: str | None, reward_gpus: list[int]) -> None:
    needs = openrlhf_fitting.needs(flags)
    ray_nodes.need_room(cluster, needs, reward_gpus)
    if not cluster:
        ray_nodes.declare_enough_cpus(needs)
    preflight.need_packages('"openrlhf[vllm]"', "vllm")
    preflight.need_model(flags[MODEL], f"--{MODEL}")


def as_arguments(flags: Flags) -> Iterator[str]:
    for name, value in flags.items():
        if value is not False:
            yield f"--{name}"
        if not isinstance(value, bool):
            yield str(value)


def run_python(*command: object) -> None:
    sys.stdout.flush()
    if status := subprocess.call([sys.executable, *map(str, command)]):
        sys.exit(status)


def main(arguments: list[str]) -> None:
    options, given, other_flags = read_command(arguments)
    preflight.need_packages('"openrlhf[vllm]"', "openrlhf", "ray")
    preflight.need_release("openrlhf", "0.10.2")  # the first whose flags have these names
    preflight.need_packages('".[lm-eval]"', "rewardbox", "lm_eval")
    from prepare import prepare

    flags = preflight.read_recipe(HERE / "common.yaml", options.recipe) | given
    folder, paths = folders(options, flags)
    flags |= paths | openrlhf_fitting.placement(flags)
    run = Run(
        trainer="openrlhf",
        family=flags.pop("family"),
        source=absolute_if_local(options.source),
        fields=flags.pop("fields", []),
        model=flags[MODEL],
        episodes=flags.pop("episodes", False),
        smoke=options.smoke,
    )
    for name in flags:
        if "." not in name and name != "use_ms":  # OpenRLHF's one flag with no dot
            sys.exit(f"{options.recipe}: there is no setting called {name}.")
    cluster, gpus = ray_nodes.cluster_address(), options.reward_gpus
    if not run.smoke:
        need_what_trains(flags, cluster, gpus)
    claim_the_folder(folder, run, flags)

    data = folder / "data"
    prepare(run.family, "openrlhf", data, run.source, run.smoke, run.fields, timed=bool(gpus))
    held_out, overrides = data / "held_out.jsonl", {"devices": gpus} if gpus else {}
    if cluster:
        ray_nodes.need_every_node_ready(cluster, held_out, overrides, run.model)
    else:
        preflight.need_scoring(held_out, **overrides)
    if run.smoke:  # a machine with no GPU gets this far
        rehearse_the_reward(held_out, overrides | {"log_dir": folder / "rehearsal"})
        need_what_trains(flags, cluster, gpus)

    flags |= openrlhf_fitting.batch_sizes(flags, set(given))
    flags |= reward_flag(folder, run.episodes, overrides | {"log_dir": str(folder / "log")})

    # OpenRLHF evaluates every so many steps, but neither at the start nor at the end.
    evaluate = [HERE.parent / "lm_eval/evaluate.py"]
    if gpus:
        evaluate += ["--reward-gpus", *gpus]
    evaluate += ["--max-new-tokens", flags["rollout.max_new_tokens"]]
    trained = flags["ckpt.output_dir"]
    run_python(*evaluate, run.model, held_out, "--out", folder / "held_out_before.json")
    run_python("-m", "openrlhf.cli.train_ppo_ray", *as_arguments(flags), *other_flags)
    run_python(*evaluate, trained, held_out, "--out", folder / "held_out_after.json")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the trainer is stopped too
    main(sys.argv[1:])
