"""`rewardbox new`: a task folder to start from."""

import argparse
import shlex
from importlib import resources
from pathlib import Path
from typing import Any

_TEMPLATES = resources.files(__package__) / "templates"


def add_command(commands: Any) -> None:
    parser = commands.add_parser("new", help="write a task folder to start from")
    parser.set_defaults(run=run)
    parser.add_argument("folder", metavar="NAME", type=Path, help="the folder to make")
    kinds = sorted(template.name for template in _TEMPLATES.iterdir())
    parser.add_argument("--kind", choices=kinds, default="function", help="(default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.folder
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists. Choose another name.")
    folder.mkdir(parents=True, exist_ok=True)
    for file in sorted((_TEMPLATES / arguments.kind).iterdir(), key=lambda file: file.name):
        if file.is_file():
            (folder / file.name).write_bytes(file.read_bytes())
            print(folder / file.name)
    # With a slash, it cannot be taken for the built-in task of that name.
    print(f"\nEdit these, then check them with: rewardbox show {shlex.quote(f'{folder}/')}")
    return 0
