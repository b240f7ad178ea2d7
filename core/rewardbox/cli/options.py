"""The options that commands have in common."""

import argparse
import json
import math
import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

from rewardbox.replies.answers import Extractor, extract_answer
from rewardbox.scoring.scorer import ISOLATIONS
from rewardbox.tasks.rows.overrides import check_overrides
from rewardbox.tasks.sources.group import EnvGroup
from rewardbox.tasks.sources.loading import load_tasks
from rewardbox.tasks.sources.task_set import TaskSet


def add_limit_options(parser: argparse.ArgumentParser) -> None:
    """Add `--timeout` and `--memory-mb`, which are overrides for tasks."""
    add = parser.add_argument
    add("--timeout", metavar="S", type=_seconds, help="CPU seconds a case, or auto (default: 3)")
    add("--memory-mb", metavar="MB", type=int, help="memory for each answer (default: 1024)")


def add_task_options(parser: argparse.ArgumentParser) -> None:
    """Add the limits, and the options that say how `open_tasks` is to read a dataset."""
    add_limit_options(parser)
    add = parser.add_argument
    add("--max-cases", metavar="N", type=int, help="keep at most N cases of each task")
    add_set_option(parser, "replace any field")
    add("--column", metavar="OURS=THEIRS", type=_pair, action="append", help="map a column")
    add("--split", help="of a dataset on the Hub (default: its only one, or train)")
    add("--config", help="of a dataset on the Hub")
    add("--revision", help="of a dataset on the Hub: a branch, tag or commit (default: main)")


def add_set_option(parser: argparse.ArgumentParser, purpose: str) -> None:
    """Add `--set`, which `set_fields` reads."""
    parser.add_argument("--set", metavar="FIELD=VALUE", type=_pair, action="append", help=purpose)


def open_tasks(arguments: argparse.Namespace, source: str | None = None) -> TaskSet:
    """The tasks of `source`, or else of `arguments.tasks`, read as `add_task_options` says."""
    overrides = _overrides(arguments)
    return _read_source(arguments, source or arguments.tasks).replace(**overrides)


def open_group(arguments: argparse.Namespace) -> EnvGroup:
    """A group of each `[NAME=]TASKS` in `arguments.tasks`. By default a name is its file's."""
    overrides = _overrides(arguments)
    members: dict[str, TaskSet] = {}
    for text in arguments.tasks:
        name, source = split_source(text)
        name = name or Path(source.removesuffix(".gz")).resolve().stem
        if name in members:
            raise ValueError(f"two sources are called {name}: write one as NAME={source}")
        members[name] = _read_source(arguments, source)
    return EnvGroup(members).replace(**overrides)


def split_source(text: str) -> tuple[str, str]:
    """The two parts of `[NAME=]TASKS`. The name is empty if none is given."""
    name, _, source = ("", "", text) if os.path.exists(text) else text.rpartition("=")
    return name, source


def task_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The fields that the user has asked to replace."""
    if not getattr(arguments, "tasks", True) and (unused := _hub_options(arguments)):
        raise ValueError(f"--{min(unused)} is for a dataset on the Hub, and none is named")
    return _overrides(arguments)


def _overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    return set_fields(arguments, **given_options(arguments, "timeout", "memory_mb", "max_cases"))


def set_fields(arguments: argparse.Namespace, **options: Any) -> dict[str, Any]:
    """`options`, with the fields that `--set` gives, all of them checked."""
    for field, text in arguments.set or ():
        try:
            options[field] = json.loads(text)
        except ValueError:
            options[field] = text
    try:
        check_overrides(options)
    except TypeError as error:
        raise ValueError(f"--set: {error}") from None
    return options


def add_scorer_options(parser: argparse.ArgumentParser) -> None:
    """Add `--workers` and `--isolation`, which are arguments of `Scorer`."""
    add = parser.add_argument
    add("--workers", metavar="N", type=int, help="answers to run at once (default: the cores)")
    add("--isolation", choices=ISOLATIONS, help="'none' runs code unconfined (default: auto)")


def add_reasoning_option(parser: argparse.ArgumentParser) -> None:
    """Add `--starts-in-reasoning`, which is an argument of `Scorer` and of `RewardFunction`."""
    parser.add_argument(
        "--starts-in-reasoning",
        action=argparse.BooleanOptionalAction,
        help="whether the chat template opens the reasoning (default: as the replies show)",
    )


def scorer_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """What the user gave of `add_scorer_options` and `add_reasoning_option`, for `Scorer`."""
    return given_options(arguments, "workers", "isolation", "starts_in_reasoning")


def load_extractor(name: str | None) -> Extractor:
    """The function that `MODULE:NAME` names, or with no name the default."""
    if not name:
        return extract_answer
    sys.path.append(os.getcwd())
    try:
        extractor: Extractor = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"--extractor {name}: {error}") from None
    if not callable(extractor):
        raise ValueError(f"--extractor {name}: it is not a function")
    return extractor


def given_options(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave, as keywords."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def positive_integer(text: str) -> int:
    """An argument's type: a whole number above 0."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _read_source(arguments: argparse.Namespace, source: str) -> TaskSet:
    return load_tasks(source, columns=dict(arguments.column or ()), **_hub_options(arguments))


def _hub_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return given_options(arguments, "split", "config", "revision")


def _pair(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not (ours and theirs):
        raise argparse.ArgumentTypeError(f"expected two words joined by =, not {text!r}")
    return ours, theirs


def _seconds(text: str) -> float | str:
    if text == "auto":
        return text
    try:
        if 0 < (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, or auto, not {text!r}")
