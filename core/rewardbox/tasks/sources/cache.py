"""The tasks that were built last. Every completion of a group asks for the same one."""

from cachetools import LRUCache

from rewardbox.environment import Environment, TaskOrError
from rewardbox.once import Once

# Of stored forms. A task in use takes several times as much.
_MAX_BYTES = 32 << 20
_MAX_TASKS = 4096
# Whatever their size, since that many groups may be in flight.
_MIN_TASKS = 8


def _charge(task: TaskOrError) -> int:
    size = task.stored_size if isinstance(task, Environment) else 0
    return min(max(size, _MAX_BYTES // _MAX_TASKS), _MAX_BYTES // _MIN_TASKS)


task_cache = Once[TaskOrError](lambda: LRUCache(_MAX_BYTES, _charge))
