"""The rows in a trainer's call, which gives them as a list for each column."""

import operator
from collections.abc import Mapping, Sequence, Sized
from typing import Any

from rewardbox.environment import TaskOrError
from rewardbox.errors import InvalidTask
from rewardbox.replies.template import SWITCH
from rewardbox.tasks.lookup.found import Found
from rewardbox.tasks.lookup.task_lookup import TaskLookup


class FoundTasks(list[TaskOrError]):
    """A plain list of tasks to its caller, from which the run log still learns each one's id."""

    def __init__(self, found: list[Found]) -> None:
        super().__init__(each.task for each in found)
        self.found = found

    def is_unchanged(self) -> bool:
        tasks = [each.task for each in self.found]
        return len(self) == len(tasks) and all(map(operator.is_, self, tasks))


def find_in_columns(lookup: TaskLookup, count: int, keywords: Mapping[str, Any]) -> list[Found]:
    """The task of each of `count` rows. Keywords that are not lists so long are no columns."""
    if SWITCH in keywords:
        raise TypeError(f"give {SWITCH} when making the reward function, not in a call")
    lists = {name: values for name, values in keywords.items() if _is_list(values)}
    columns = {name: values for name, values in lists.items() if len(values) == count}
    misfits = "".join(
        f" `{name}` was left out, since it has {len(values)} items for {count} completions."
        for name, values in lists.items()
        if name not in columns
    )
    if count and not columns and lookup.given is None:
        raise TypeError(
            "there is no task to score against: pass `env` when making the reward function, "
            f"or call it with the dataset's columns as lists of {count}.{misfits}"
        )
    rows = ({name: values[i] for name, values in columns.items()} for i in range(count))
    found = lookup.find_each(rows)
    return [_with_note(each, misfits) for each in found] if misfits else found


def prompts_in(keywords: Mapping[str, Any], count: int) -> Sequence[object] | None:
    """The prompt of each of `count` rows, if the call has them."""
    for name in ("prompts", "prompt"):
        if _is_list(prompts := keywords.get(name, "")) and len(prompts) == count:
            return list(prompts)
    return None


def _is_list(values: Any) -> bool:
    """Arrays, tensors and a dataset's columns count too."""
    if isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", None) == 0:
        return False
    return isinstance(values, Sized) and hasattr(values, "__getitem__")


def _with_note(found: Found, note: str) -> Found:
    if not isinstance(found.task, InvalidTask):
        return found
    return found._replace(task=InvalidTask(f"{str(found.task).rstrip('.')}.{note}"))
