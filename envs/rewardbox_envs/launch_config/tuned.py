"""The folders in which vLLM and SGLang keep their tuned configs."""

import json
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rewardbox import InvalidTask, TaskSet, environment_from_row, load_tasks
from rewardbox.authoring import hold_out, open_text, parse_json

FORMAT_VERSION = 1

logger = logging.getLogger("rewardbox.tuned")

_SETTING = re.compile(r"(\w+)=(\[[^\]]*\]|[^,]*)")
_SHAPE = ("E", "N", "K")


def load_tuned_configs(
    folder: str | os.PathLike[str], *, held_out: float = 0.1, seed: int = 0, **overrides: Any
) -> tuple[TaskSet, TaskSet]:
    """A task for each batch size in each file: those to train on, and those held out.

    Near batch sizes often share their answer, so whole shapes are held out.

    Raises:
        InvalidTask: The folder holds no such file.
    """
    rows = list(read_rows(Path(folder).expanduser()))
    apart = hold_out(map(shape_of, rows), held_out, seed)
    tasks = load_tasks(rows, **overrides)
    train = [row["task_id"] for row in rows if shape_of(row) not in apart]
    test = [row["task_id"] for row in rows if shape_of(row) in apart]
    return tasks.select(train), tasks.select(test)


def shape_of(row: dict[str, Any]) -> str:
    return repr([row[name] for name in _SHAPE])


def read_rows(folder: Path) -> Iterator[dict[str, Any]]:
    paths, problems = sorted(folder.rglob("*N=*.json")), []
    for path in paths:
        try:
            yield from _read(path, path.relative_to(folder))
        except ValueError as error:
            problems.append(f"{path}: {error}")
    if len(problems) == len(paths):
        cause = problems[0] if problems else "Their names are like E=8,N=14336,device_name=X.json."
        raise InvalidTask(f"{folder} holds no file of tuned configs. {cause}")
    if problems:
        logger.warning("Left out %d files. The first: %s", len(problems), problems[0])


def _read(path: Path, relative: Path) -> list[dict[str, Any]]:
    with open_text(path) as file:
        configs = parse_json(file.read())
    if not isinstance(configs, dict) or not any(map(str.isdecimal, configs)):
        raise ValueError("it does not map batch sizes to configs")
    named = dict(_SETTING.findall(path.stem.removesuffix("_down")))
    in_folder = re.fullmatch(r"triton_([\d_]+)", path.parent.name)
    triton = in_folder[1].replace("_", ".") if in_folder else configs.get("triton_version")
    shared = {
        **{name: int(named.pop(name)) if name in named else None for name in _SHAPE},
        "device": named.pop("device_name", None),
        "dtype": named.pop("dtype", "16-bit floats"),
        "block_shape": named.pop("block_shape", None),
        "triton_version": triton,
    }
    variant = [f"{k}={v}" for k, v in named.items()]
    if path.stem.endswith("_down"):
        variant.append("down projection")
    rows = [
        {
            "version": FORMAT_VERSION,
            "task_id": f"{relative.with_suffix('').as_posix()},M={size}",
            **shared,
            "variant": ", ".join(variant) or None,
            "M": int(size),
            "best_config": json.dumps(config),
        }
        for size, config in configs.items()
        if size.isdecimal()
    ]
    for row in rows:
        environment_from_row(row)  # so that a file for another backend is named, and left out
    return rows
