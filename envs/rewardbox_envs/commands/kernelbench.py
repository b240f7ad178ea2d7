"""`rewardbox kernelbench`: tasks from KernelBench's files."""

import argparse
from pathlib import Path
from typing import Any

from rewardbox.commands import SplitFiles, add_split_options
from rewardbox_envs.kernel.kernelbench_files import read_rows


def add_command(commands: Any) -> None:
    parser = commands.add_parser("kernelbench", help="make kernel tasks from KernelBench's files")
    parser.set_defaults(run=run)
    parser.add_argument(
        "path", metavar="PATH", type=Path, help="a Python file, or a folder of them"
    )
    add_split_options(parser, "tasks")


def run(arguments: argparse.Namespace) -> int:
    files = SplitFiles(arguments)
    for row in read_rows(arguments.path):
        files.add([row["code"]], row)
    files.write()
    return 0
