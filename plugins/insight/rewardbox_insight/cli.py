"""The options of the three commands. Each loads the rest of its code only when it is run."""

import argparse
import importlib
from pathlib import Path
from typing import Any

from rewardbox.commands import add_reasoning_option, add_scorer_options, add_task_options

_TASKS = "a built-in task, a task folder or a dataset"


def add_audit_command(commands: Any) -> None:
    parser = _parser(commands, "audit", "audit.command", "find the tasks that would reward wrongly")
    add = parser.add_argument
    add("tasks", metavar="TASKS", nargs="?", help=f"{_TASKS} (default: every built-in one)")
    add("--out", metavar="AUDIT", type=Path, required=True, help="the JSONL file to write")
    add("--keep", metavar="CLEAN", type=Path, help="write the sound rows here, as they were")
    add("--ignore", metavar="KIND", action="append", default=[], help="allow a kind of finding")
    paid = "the score at which a lazy answer is a finding (default: 0.75)"
    add("--lazy-score", metavar="X", type=float, default=0.75, help=paid)
    add("--mutants", metavar="N", type=_whole, default=40, help="for each task (default: 40)")
    add_task_options(parser)
    add_scorer_options(parser)


def add_report_command(commands: Any) -> None:
    parser = _parser(commands, "report", "report.command", "make one page of a run or an audit")
    add = parser.add_argument
    add("path", metavar="PATH", type=Path, help="a run log, a results file or an audit")
    add("--out", metavar="REPORT", type=Path, required=True, help="the HTML file to write")
    add("--task", metavar="ID", action="append", help="read only this task's rows")


def add_rescore_command(commands: Any) -> None:
    parser = _parser(commands, "rescore", "rescore", "score a run log against changed tasks")
    add = parser.add_argument
    add("log", metavar="LOG", type=Path, help="a run log: its folder, or one of its files")
    add("tasks", metavar="[NAME=]TASKS", nargs="+", help=f"{_TASKS}; for a group, each member")
    add("--extractor", metavar="MODULE:NAME", help="the run's own function to find each answer")
    add("--out", metavar="MOVED", type=Path, help="write each verdict that moved, as JSONL")
    add_reasoning_option(parser)
    add_task_options(parser)
    add_scorer_options(parser)


def _parser(commands: Any, name: str, module: str, purpose: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=purpose, description=purpose)
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")
    parser.set_defaults(
        run=lambda arguments: importlib.import_module(f"{__package__}.{module}").run(arguments)
    )
    return parser


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)
