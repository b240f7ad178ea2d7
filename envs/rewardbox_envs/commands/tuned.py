"""`rewardbox tuned`: tasks from vLLM's and SGLang's tuned configs."""

import argparse
from pathlib import Path
from typing import Any

from rewardbox import environment_from_row
from rewardbox.commands import SplitFiles, add_split_options
from rewardbox_envs.launch_config.tuned import read_rows, shape_of


def add_command(commands: Any) -> None:
    parser = commands.add_parser("tuned", help="make tasks from vLLM's or SGLang's tuned configs")
    parser.set_defaults(run=run)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="searched for E=..,N=...json")
    add_split_options(parser, "shapes")


def run(arguments: argparse.Namespace) -> int:
    files = SplitFiles(arguments)
    for row in read_rows(arguments.folder):
        files.add([shape_of(row)], row | {"prompt": environment_from_row(row).prompt})
    files.write()
    return 0
