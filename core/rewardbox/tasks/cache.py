"""The tasks that were built last. Every completion of a group asks for the same one."""

import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future

from cachetools import LRUCache

from rewardbox.environment import TaskOrError

Built = tuple[TaskOrError, int]
"""A task, and the size of its row."""

# Of rows. A task in use takes several times its row.
_MAX_BYTES = 32 << 20
_MAX_TASKS = 4096
# Whatever their size, since that many groups may be in flight.
_MIN_TASKS = 8


class _TaskCache:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._built: LRUCache[Hashable, Built] = LRUCache(_MAX_BYTES, _charge)
        self._building: dict[Hashable, Future[TaskOrError]] = {}

    def get(self, key: Hashable, build: Callable[[], Built]) -> TaskOrError:
        """`build` runs once, however many threads ask, and holds up only those that want it."""
        with self._lock:
            if built := self._built.get(key):
                return built[0]
            theirs = self._building.get(key)
            if theirs is None:
                ours = self._building[key] = Future()
        if theirs:
            return theirs.result()
        try:
            built = build()
            with self._lock:
                self._built[key] = built
            ours.set_result(built[0])
            return built[0]
        except BaseException as error:
            ours.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._building[key]

    def find(self, key: Hashable) -> TaskOrError | None:
        with self._lock:
            built = self._built.get(key)
        return built[0] if built else None


def _charge(built: Built) -> int:
    return min(max(built[1], _MAX_BYTES // _MAX_TASKS), _MAX_BYTES // _MIN_TASKS)


task_cache = _TaskCache()
os.register_at_fork(after_in_child=task_cache.reset)
