"""`rewardbox lm-eval path`."""

import argparse
import os
from typing import Any

from rewardbox.commands import (
    add_limit_options,
    add_reasoning_option,
    add_scorer_options,
    given_options,
    scorer_options,
)
from rewardbox_lm_eval.registration import write_tasks


def add_command(commands: Any) -> None:
    parser = commands.add_parser("lm-eval", help="use tasks in lm-evaluation-harness")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    path = actions.add_parser("path", help="print a folder for lm_eval's --include_path")
    path.set_defaults(run=_path)
    path.add_argument("datasets", metavar="[NAME=]TASKS", nargs="*", help="your files or folders")
    path.add_argument("--prefix", help="for the names of tasks and metrics (default: rewardbox)")
    add_limit_options(path)
    add_scorer_options(path)
    add_reasoning_option(path)


def _path(arguments: argparse.Namespace) -> int:
    datasets: list[Any] = [
        dict([text.split("=", 1)]) if "=" in text and not os.path.exists(text) else text
        for text in arguments.datasets
    ]
    options = given_options(arguments, "timeout", "memory_mb", "prefix")
    print(write_tasks(*datasets, **options, **scorer_options(arguments)))
    return 0
