"""`rewardbox verl path`."""

import argparse
from pathlib import Path
from typing import Any


def add_command(commands: Any) -> None:
    parser = commands.add_parser("verl", help="give rewards to verl")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    path = actions.add_parser("path", help="print a file for custom_reward_function.path")
    path.set_defaults(run=_path)


def _path(arguments: argparse.Namespace) -> int:
    print(Path(__file__).with_name("__init__.py"))
    return 0
