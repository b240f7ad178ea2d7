"""What every recipe checks before it downloads or trains anything. Each exits with the fix."""

import sys
from importlib import metadata
from pathlib import Path
from typing import Any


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


def need_packages(fix: str, *names: str) -> None:
    for name in names:
        try:
            metadata.distribution(name)
        except metadata.PackageNotFoundError:
            sys.exit(f"This recipe needs {name}. In a clone of rewardbox, run: pip install {fix}")


def need_gpu(otherwise: str) -> None:
    need_packages("torch transformers", "torch", "transformers")
    import torch

    if not torch.cuda.is_available():
        sys.exit(f"This recipe needs a GPU, and torch finds none. {otherwise}")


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
    """Score a few tasks, so that a missing library, sandbox or reward GPU shows now."""
    from rewardbox import RewardboxError, Scorer, load_tasks

    try:
        tasks = load_tasks(source, **overrides)
        some = [tasks.find(task_id) for task_id in list(tasks)[:3]]
        # Any answer will do that gets as far as being run.
        answers = [getattr(env, "reference", None) or "class ModelNew: pass" for env in some]
        results = Scorer().run_batch(some, answers).results
    except (RewardboxError, OSError) as error:
        sys.exit(str(error))
    if all(result.status == "unscored" for result in results):
        sys.exit(f"These tasks cannot be scored: {results[0].feedback}")
