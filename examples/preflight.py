"""What every recipe checks before it downloads or trains anything. Each exits with the fix."""

import itertools
import os
import re
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

# For tasks with no reference: a built-in task that needs the same of this machine, by their kind.
# The other kinds run no code, always have a reference, or test the machine themselves.
STAND_INS = {"kernel": "triton_relu"} | dict.fromkeys(
    ["asserts", "function", "multi_turn", "stdio", "verifier"], "coin_change"
)
TASKS_READ, TASKS_TRIED = 50, 3
SERVER, KEY = "REWARDBOX_API_URL", "REWARDBOX_API_KEY"


def read_recipe(*layers: Path) -> dict[str, Any]:
    """The settings in these YAML files, each of which overrides the last."""
    import yaml

    settings: dict[str, Any] = {}
    for path in layers:
        try:
            layer = yaml.safe_load(path.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            sys.exit(f"The recipe {path} cannot be read: {error}")
        if not isinstance(layer, dict):
            sys.exit(f"{path} must hold lines of the form `setting: value`.")
        settings |= layer
    return settings


def need_packages(fix: str, *packages: str) -> None:
    """Each is a name, or `name==version`."""
    advice = f"In a clone of rewardbox, run: pip install {fix}"
    for package in packages:
        name, _, version = package.partition("==")
        try:
            installed = metadata.distribution(name).version
        except metadata.PackageNotFoundError:
            sys.exit(f"This recipe needs {name}. {advice}")
        if version and version != installed:
            sys.exit(f"This recipe needs {name} {version}, and this is {installed}. {advice}")


def need_release(name: str, oldest: str, needed_by: str = "This recipe") -> None:
    installed = metadata.version(name)
    if _numbers(installed) < _numbers(oldest):
        sys.exit(
            f"{needed_by} needs {name} {oldest} or newer, and this is {installed}. "
            f'Run: pip install "{name}>={oldest}"\n'
            f"To keep {installed} and use the reward in a script of your own, see docs/{name}.md."
        )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def need_gpu(otherwise: str, count: int, setting: str) -> None:
    """`otherwise` is the advice for a machine with none, and `setting` is what chose `count`."""
    need_packages("torch transformers", "torch", "transformers")
    if not (present := gpu_count()):
        sys.exit(f"This recipe needs a GPU, and torch finds none. {otherwise}")
    if present < count:
        sys.exit(
            f"This run needs {count} GPUs on this machine, and torch finds {present}. "
            f"Lower {setting}, or name more in CUDA_VISIBLE_DEVICES."
        )


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def need_reward_gpus_apart(reward_gpus: list[int]) -> None:
    if reward_gpus and os.environ.get(SERVER):
        sys.exit(
            f"The server that {SERVER} names would not use this run's reward GPUs. "
            "Leave them out, and start it with `--set devices=`, or else unset that variable."
        )
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    for gpu in reward_gpus:
        if visible is None or str(gpu) in visible.split(","):
            sys.exit(f"GPU {gpu} is for rewards. Name the others in CUDA_VISIBLE_DEVICES.")


def need_shared(paths: list[Path]) -> None:
    for path in paths:
        if not path.exists():
            sys.exit(f"{path} is not there. Put it on a disk that every node has at that path.")


def need_same_server(launchers: str | None) -> None:
    """A Ray worker has the variables of its node's `ray start`, and not those of the recipe."""
    if os.environ.get(SERVER, "") != (launchers or ""):
        sys.exit(
            f"{SERVER} differs from the one that the recipe was started with. "
            f"Export the same {SERVER} and {KEY} before `ray start` on every node."
        )


def server_times_kernels() -> bool:
    from rewardbox import RewardboxError, Scorer, load_environment

    if not os.environ.get(SERVER):
        return False
    env = load_environment(STAND_INS["kernel"])
    try:
        result = Scorer().run(env, env.reference)
    except RewardboxError as error:
        sys.exit(str(error))
    if not result.passed:
        sys.exit(f"The server that {SERVER} names cannot score kernels: {result.feedback}")
    return "speedup" in result.reward_components


def need_model(name: str, setting: str) -> None:
    import transformers

    folder = Path(name)
    if folder.is_dir() and not [*folder.glob("*.safetensors"), *folder.glob("*.bin")]:
        sys.exit(f"The model's folder {name} holds no weights. Give {setting} one that does.")
    if not folder.is_dir() and (name.count("/") > 1 or name.startswith((".", "/"))):
        sys.exit(f"There is no model folder {name}. Give {setting} one, or a name on the Hub.")
    try:
        transformers.AutoConfig.from_pretrained(name)
    except (OSError, ValueError) as error:
        sys.exit(
            f"The model {name} did not load: {str(error).splitlines()[0]}\n"
            f"Give {setting} a folder, or a name on the Hub that you can reach."
        )


def need_scoring(source: Any, **overrides: Any) -> None:
    """Have a known-good answer pass, for each kind among the first tasks.

    A score alone proves nothing: a broken sandbox, library or reward GPU may give every answer 0.
    """
    from rewardbox import Environment, RewardboxError, load_tasks

    try:
        tasks = load_tasks(source, **overrides)
        first = [tasks.find(task_id) for task_id in itertools.islice(tasks, TASKS_READ)]
        valid = [env for env in first if isinstance(env, Environment)]
        if not valid:
            sys.exit(f"These tasks cannot be scored: {first[0] if first else 'there are none'}")
        for kind in dict.fromkeys(env.kind for env in valid):
            _try_kind([env for env in valid if env.kind == kind], overrides)
    except (RewardboxError, OSError) as error:
        sys.exit(str(error))


def _try_kind(tasks: list[Any], overrides: dict[str, Any]) -> None:
    from rewardbox import Scorer, load_environment

    if with_references := [env for env in tasks if env.reference]:
        _need_a_pass(with_references[:TASKS_TRIED])
        return
    if stand_in := STAND_INS.get(tasks[0].kind):
        _need_a_pass([load_environment(stand_in, **overrides)])
    # That says nothing of these tasks' own code. Any answer will do that gets as far as being run.
    some = tasks[:TASKS_TRIED]
    results = Scorer().run_batch(some, ["class ModelNew: pass"] * len(some)).results
    if all(result.status == "unscored" for result in results):
        sys.exit(f"These tasks cannot be scored: {results[0].feedback}")


def _need_a_pass(tasks: list[Any]) -> None:
    """One pass is enough, since public datasets have a few wrong references."""
    from rewardbox import Scorer

    references = [env.reference for env in tasks]
    results = Scorer().run_batch([env.for_reference for env in tasks], references).results
    if not any(result.passed for result in results):
        name, result = tasks[0].name or "the first task", results[0]
        sys.exit(
            "No known-good answer passed, so right answers may earn nothing. "
            f"The reference of {name} got `{result.status}`: {result.feedback}\n"
            "Check this machine with `rewardbox doctor`, and the tasks with `rewardbox audit`."
        )
