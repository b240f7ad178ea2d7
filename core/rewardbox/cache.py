"""The tasks that were built last. Every completion of a group asks for the same one."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask

_MAX_TASKS = 4096
# Of rows. A task in use takes several times its row.
_MAX_BYTES = 32 << 20
# Whatever their size, since that many groups may be in flight.
_MIN_TASKS = 8


class _TaskCache:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._built: OrderedDict[Hashable, tuple[Environment | InvalidTask, int]] = OrderedDict()
        self._bytes = 0

    def get(
        self, key: Hashable, build: Callable[[], tuple[Environment | InvalidTask, int]]
    ) -> Environment | InvalidTask:
        """`build` gives the task and its row's size. It runs once, however many threads ask."""
        with self._lock:
            if key not in self._built:
                self._built[key] = build()
                self._bytes += self._built[key][1]
            self._built.move_to_end(key)
            while len(self._built) > (_MIN_TASKS if self._bytes > _MAX_BYTES else _MAX_TASKS):
                self._bytes -= self._built.popitem(last=False)[1][1]
            return self._built[key][0]

    def find(self, key: Hashable) -> Environment | InvalidTask | None:
        with self._lock:
            if key not in self._built:
                return None
            self._built.move_to_end(key)
            return self._built[key][0]


task_cache = _TaskCache()
os.register_at_fork(after_in_child=task_cache.reset)
