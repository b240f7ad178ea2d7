"""KernelBench's rows and files, and `rewardbox kernelbench`."""

import argparse
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rewardbox import InvalidTask, RowFormat, TaskSet, load_tasks, tables
from rewardbox.cli.split_files import SplitFiles, add_split_options
from rewardbox_envs.datasets import columns

FORMAT_VERSION = 1


def load_kernelbench(path: str | os.PathLike[str], **overrides: Any) -> TaskSet:
    """A task for one Python file, or for each under a folder, with an id like `level1/19_ReLU`."""
    return load_tasks(_rows(Path(path).expanduser()), **overrides)


def add_command(commands: Any) -> None:
    parser = commands.add_parser("kernelbench", help="make kernel tasks from KernelBench's files")
    parser.set_defaults(run=run)
    parser.add_argument(
        "path", metavar="PATH", type=Path, help="a Python file, or a folder of them"
    )
    add_split_options(parser, "tasks")


def run(arguments: argparse.Namespace) -> int:
    files = SplitFiles(arguments)
    for row in _rows(arguments.path):
        files.add([row["code"]], row)
    files.write()
    return 0


def _rows(path: Path) -> list[dict[str, Any]]:
    rows = []
    for file in [path] if path.is_file() else sorted(path.rglob("*.py")):
        with tables.open_text(file) as text:
            code = text.read()
        level = re.fullmatch(r"level(\d+)", file.parent.name)
        folders = [file.parent.name] if level else file.relative_to(path).parent.parts
        if "get_inputs" in code:
            row = {"version": FORMAT_VERSION, "task_id": "/".join([*folders, file.stem])}
            rows.append(row | {"level": int(level[1]) if level else 0, "code": code})
    if not rows:
        raise InvalidTask(f"{path} holds no Python file that defines get_inputs")
    return rows


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    columns.check_version(row, FORMAT_VERSION)
    reference = columns.text(row, "reference") or None
    return {"kind": "kernel", "code": columns.text(row, "code"), "reference": reference}


FORMAT = RowFormat(("code", "level"), _fields)
