"""What plugins need, beyond the names that `rewardbox` exports."""

import argparse
import json
import math
import re
from collections.abc import Mapping
from typing import Any, get_args

from rewardbox.environment import Environment
from rewardbox.episode import Episode
from rewardbox.errors import InvalidTask, require
from rewardbox.records import BatchResult, Result, Status
from rewardbox.reward import RewardFunction
from rewardbox.rows import Row, check_overrides, clean_row, find_format, row_id
from rewardbox.scorer import ISOLATIONS
from rewardbox.task_set import TaskSet
from rewardbox.tasks import load_tasks

__all__ = [
    "add_limit_options",
    "add_scorer_options",
    "add_task_options",
    "as_number",
    "chosen",
    "labelled_task",
    "open_tasks",
    "record_episode",
    "record_result",
    "reply_to",
    "require",
    "start_episode",
    "status_flags",
]

_CONTROL_TOKEN = re.compile(r"<(?=[|\uff5c]|/?(?:s|[be]os|\w{1,9}_of_turn|tool_\w{1,9})>)")


def as_number(reward: RewardFunction, result: Result) -> float:
    """The reward, for a trainer that cannot take `None`."""
    return float(reward.unscored_reward or 0) if result.score is None else result.score


def start_episode(
    reward: RewardFunction, task: Environment | InvalidTask, **options: Any
) -> Episode:
    """An episode on the reward's scorer. For a broken task, one that is over and unscored."""
    return Episode(task, reward._scorer, **options)


def reply_to(episode: Episode, text: str) -> str:
    """Step with what a model wrote, and give text that is safe to put in its chat."""
    if episode.observation.done:
        return "The episode is over."
    seen = episode.step(text)
    ending = "\nThe episode is over." if seen.done else ""
    # What an answer printed must not become the chat's own control tokens.
    return _CONTROL_TOKEN.sub("< ", seen.content.rstrip() or "It printed nothing.") + ending


def record_episode(reward: RewardFunction, episode: Episode) -> Result:
    """The episode's result, which goes in the reward's log and its watch on unscored samples."""
    actions = [action.content for _, action in episode.trajectory.steps]
    return record_result(reward, episode.env, "".join(actions[-1:]), episode.result())


def record_result(
    reward: RewardFunction,
    task: Environment | InvalidTask,
    completion: str,
    result: Result,
    step: Any = None,
) -> Result:
    """The same, for a result that another process has found."""
    reward._record([task], [completion], BatchResult(results=[result]), step)
    return result


def status_flags(result: Result | None) -> dict[str, float]:
    """1 for the result's status and 0 for the others. Trainers need the same keys every time."""
    return {
        status: float(result is not None and result.status == status) for status in get_args(Status)
    }


def labelled_task(
    reward: RewardFunction, label: object, columns: Row | None = None, name: str | None = None
) -> Environment | InvalidTask:
    """The task that a trainer's one label holds or names, or else that of the other columns.

    Args:
        reward: Whose tasks and overrides to use.
        label: A task as JSON or as data, or an id.
        columns: The rest of the row.
        name: An id for a task in `label`, should neither it nor `columns` have one.
    """
    columns = clean_row(columns or {})
    text = label.strip() if isinstance(label, str) else None
    is_data = isinstance(label, Mapping | list) or getattr(label, "shape", ()) != ()
    rows: list[Row] = []
    if is_data or (text and text[0] in "{["):
        rows += [{"ground_truth": label, "task_id": i} for i in (row_id(columns) or name, None)]
    if not is_data and label is not None and text != "":
        rows.append({"task_id": label})
    has_format = find_format(columns) is not None
    if not rows or has_format or row_id(columns) or "task" in columns:
        rows.append({"task_id": None, **columns})
    routing: Row = {name: columns[name] for name in ("task", "seed") if name in columns}
    errors = []
    for row in rows:
        [found] = reward.find_tasks(
            1, **{column: [value] for column, value in {**routing, **row}.items()}
        )
        if isinstance(found, Environment):
            return found
        errors.append(found)
    return errors[-1 if has_format else 0]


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
    add("--set", metavar="FIELD=VALUE", type=_pair, action="append", help="replace any field")
    add("--column", metavar="OURS=THEIRS", type=_pair, action="append", help="map a column")
    add("--split", help="of a dataset on the Hub (default: its only one, or train)")
    add("--config", help="of a dataset on the Hub")


def open_tasks(arguments: argparse.Namespace) -> TaskSet:
    """The tasks that `arguments.tasks` and `add_task_options` name."""
    options = chosen(arguments, "timeout", "memory_mb", "max_cases", "split", "config")
    for field, text in arguments.set or ():
        try:
            options[field] = json.loads(text)
        except ValueError:
            options[field] = text
    try:
        check_overrides({k: v for k, v in options.items() if k not in ("split", "config")})
    except TypeError as error:
        raise ValueError(f"--set: {error}") from None
    return load_tasks(arguments.tasks, columns=dict(arguments.column or ()), **options)


def add_scorer_options(parser: argparse.ArgumentParser) -> None:
    """Add `--workers` and `--isolation`, which are arguments of `Scorer`."""
    add = parser.add_argument
    add("--workers", metavar="N", type=int, help="answers to run at once (default: the cores)")
    add("--isolation", choices=ISOLATIONS, help="'none' runs code unconfined (default: auto)")


def chosen(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave, as keywords."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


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
