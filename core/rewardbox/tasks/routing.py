"""Which member of a group, and which of its tasks, a row or an id means."""

import warnings
from collections.abc import Mapping

from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask
from rewardbox.tasks.found import Found
from rewardbox.tasks.rows import Row, row_id
from rewardbox.tasks.task_set import TaskSet


class Router:
    """With `exact`, a member's only task does not answer to other ids."""

    def __init__(self, members: Mapping[str, TaskSet], *, exact: bool = False) -> None:
        self._members, self._exact = members, exact
        self._warned: set[str] = set()

    def find(self, row: Row) -> Found:
        """The task that a row names by its `task` and its id."""
        task, task_id = str(row.get("task", "")).strip(), row_id(row)
        if task in self._members:
            # Beside a lone task, a column such as `id` is the row's own number.
            is_ours = "task_id" in row or len(self._members[task]) > 1
            return self._in_member(task, task_id if is_ours else None)
        # In some datasets `task` is the problem's text. A bare id is not enough here: a row's
        # number could be some member's id by chance.
        if member := self._prefix_of(task_id):
            return self._in_member(member, task_id)
        return self._no_member(task, task_id)

    def find_id(self, task_id: str | None, member: str | None = None) -> Found:
        """Without a member, the id must be `member/task_id`, or one that only one member has."""
        if member:
            if member not in self._members:
                return self._no_member(member, task_id)
            return self._in_member(member, task_id)
        owners = [name for name, tasks in self._members.items() if task_id in tasks]
        if len(owners) == 1:
            return self._in_member(owners[0], task_id)
        if member := self._prefix_of(task_id):
            return self._in_member(member, task_id)
        if owners:
            problem = f"{task_id!r:.80} is a task that several members have: give `task` too"
            return Found(InvalidTask(problem), task_id, is_absent=True)
        if task_id is None and len(self._members) == 1:
            return self._in_member(next(iter(self._members)), None)
        if task_id is None:
            return self._no_member("", None)
        problem = f"{task_id!r:.80} is a task that is not served by {' or '.join(self._members)}"
        return Found(InvalidTask(problem), task_id, is_absent=True)

    def member_with(self, env: Environment) -> str | None:
        """For a task that came with no record of how it was found. Members may share an id."""
        owners = [name for name, tasks in self._members.items() if env.name in tasks]
        if len(owners) == 1:
            return owners[0]
        for name in owners:
            own = self._members[name].find(env.name)
            if isinstance(own, Environment) and env.digest in (own.digest, own.shaped.digest):
                return name
        return None

    def _in_member(self, member: str, task_id: str | None) -> Found:
        """The id may start with the member's name. HumanEval/0 is also an id of its own."""
        tasks = self._members[member]
        if task_id and task_id not in tasks and f"{task_id}/".startswith(f"{member}/"):
            rest = task_id[len(member) + 1 :]
            if not rest:
                task_id = None
            elif rest in tasks:
                task_id = rest
        if len(tasks) == 1 and not (task_id and self._exact):
            [only] = tasks
            if task_id and task_id not in tasks and member not in self._warned:
                self._warned.add(member)
                warnings.warn(
                    f"The member {member!r} has only the task {only!r}, so a row whose task_id is "
                    f"{task_id!r:.80} is scored against that.",
                    stacklevel=2,
                )
            task_id = only
        if task_id is None:
            problem = f"{member!r} is a set of tasks, so its rows need a `task_id`"
            return Found(InvalidTask(problem), None, member, is_absent=True)
        return Found(tasks.find(task_id), task_id, member, is_absent=task_id not in tasks)

    def _prefix_of(self, task_id: str | None) -> str | None:
        prefixes = [name for name in self._members if f"{task_id}/".startswith(f"{name}/")]
        return max(prefixes, key=len, default=None)

    def _no_member(self, name: str, task_id: str | None) -> Found:
        problem = f"the row's `task` must be one of {', '.join(self._members)}, and is {name!r:.80}"
        return Found(InvalidTask(problem), task_id, is_absent=True)
