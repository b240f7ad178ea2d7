"""What adapters for trainers have in common."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from rewardbox.environment import Environment
from rewardbox.episode import Episode
from rewardbox.errors import InvalidTask
from rewardbox.records import BatchResult, Result, Status
from rewardbox.reward import RewardFunction
from rewardbox.rows import Row, clean_row, find_format, row_id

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
    batch = BatchResult(results=[result])
    reward._log([task], [completion], batch, step)
    reward._watch(batch)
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
