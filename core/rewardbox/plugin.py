"""What plugins need, beyond the names that `rewardbox` exports."""

import argparse
import importlib
import math
from collections.abc import Mapping
from typing import Any, get_args

from rewardbox.errors import MissingExtra
from rewardbox.records import Result, Status
from rewardbox.scorer import ISOLATIONS

__all__ = [
    "add_limit_options",
    "add_scorer_options",
    "chosen",
    "label_columns",
    "require",
    "status_flags",
]


def require(module: str, *, extra: str) -> Any:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name}, which is not installed. "
            f'In a clone of rewardbox, run: pip install ".[{extra}]"'
        ) from error


def status_flags(result: Result | None) -> dict[str, float]:
    """1 for the result's status and 0 for the others. Trainers need the same keys every time."""
    return {
        status: float(result is not None and result.status == status) for status in get_args(Status)
    }


def label_columns(label: object) -> dict[str, object]:
    """The row for a trainer's one label: JSON holds a task, and anything else names one."""
    if label is None or (isinstance(label, str) and not label.strip()):
        return {}
    is_text_of_data = isinstance(label, str) and label[:100].lstrip().startswith(("{", "["))
    is_data = isinstance(label, Mapping | list) or getattr(label, "shape", ()) != ()
    return {"ground_truth" if is_text_of_data or is_data else "task_id": label}


def add_limit_options(parser: argparse.ArgumentParser) -> None:
    """Add `--timeout` and `--memory-mb`, which are overrides for tasks."""
    add = parser.add_argument
    add("--timeout", metavar="S", type=_seconds, help="CPU seconds for each case (default: 3)")
    add("--memory-mb", metavar="MB", type=int, help="memory for each answer (default: 1024)")


def add_scorer_options(parser: argparse.ArgumentParser) -> None:
    """Add `--workers` and `--isolation`, which are arguments of `Scorer`."""
    add = parser.add_argument
    add("--workers", metavar="N", type=int, help="answers to run at once (default: the cores)")
    add("--isolation", choices=ISOLATIONS, help="'none' runs code unconfined (default: auto)")


def chosen(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave, as keywords."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _seconds(text: str) -> float:
    try:
        if 0 < (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")
