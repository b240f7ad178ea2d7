"""Which task of a set, or of a group, an id means."""

import warnings
from collections.abc import Iterable, Mapping

from rewardbox.environment import Environment
from rewardbox.errors import ForeignRow, InvalidTask
from rewardbox.tasks.lookup.found import Found
from rewardbox.tasks.lookup.router import Router
from rewardbox.tasks.rows.columns import Row, row_id
from rewardbox.tasks.sources.task_set import TaskSet


def find_in_set(tasks: TaskSet, task_id: str | None) -> Found:
    """`None` stands for the only task that there is."""
    if task_id is None and len(tasks) > 1:
        problem = ForeignRow("with a set of tasks, each row needs a 'task_id' column")
        return Found(problem, is_absent=True)
    key = next(iter(tasks)) if task_id is None else task_id
    return Found(tasks.find(key), key, is_absent=key not in tasks)


class GroupMember:
    """With `exact`, a member's only task does not answer to other ids."""

    def __init__(self, name: str, tasks: TaskSet, *, exact: bool) -> None:
        self._name, self.tasks, self._exact = name, tasks, exact
        self._has_warned = False

    def find_each(self, rows: Iterable[Row]) -> list[Found]:
        # Beside a lone task, a column such as `id` is the row's own number.
        is_set = len(self.tasks) > 1
        return [self._find(row_id(row) if is_set or "task_id" in row else None) for row in rows]

    def _find(self, task_id: str | None) -> Found:
        """The id may start with the member's name. HumanEval/0 is also an id of its own."""
        tasks, name = self.tasks, self._name
        if task_id and task_id not in tasks and f"{task_id}/".startswith(f"{name}/"):
            rest = task_id[len(name) + 1 :]
            task_id = rest if not rest or rest in tasks else task_id
        if task_id and task_id not in tasks and len(tasks) == 1 and not self._exact:
            if not self._has_warned:
                self._has_warned = True
                warnings.warn(
                    f"The member {name!r} has only the task {next(iter(tasks))!r}, so a row whose "
                    f"task_id is {task_id!r:.80} is scored against that.",
                    stacklevel=2,
                )
            task_id = None
        return find_in_set(tasks, task_id or None)


def find_in_group(router: Router[GroupMember], task_id: str | None, member: str | None) -> Found:
    """Without a member, the id must be `member/task_id`, or one that only one member has."""
    members = router.members
    owners = [name for name in members if task_id is None or task_id in members[name].tasks]
    row = {"task": member or (owners[0] if len(owners) == 1 else ""), "task_id": task_id}
    if task_id is None or router.name_in(row):
        return router.find_each([{name: cell for name, cell in row.items() if cell}])[0]
    if owners:
        problem = f"{task_id!r:.80} is a task that several members have: give `task` too"
    else:
        problem = f"{task_id!r:.80} is a task that is not served by {' or '.join(members)}"
    return Found(InvalidTask(problem), task_id, is_absent=True)


def member_with(members: Mapping[str, TaskSet], env: Environment) -> str | None:
    """For a task that came with no record of how it was found. Members may share an id."""
    owners = [name for name, tasks in members.items() if env.name in tasks]
    if len(owners) == 1:
        return owners[0]
    for name in owners:
        own = members[name].find(env.name)
        if isinstance(own, Environment) and env.digest in (own.digest, own.shaped.digest):
            return name
    return None
