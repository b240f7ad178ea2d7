"""The place of one warm parent, which starts on first need and again after a failure."""

import os
import threading
from collections.abc import Callable
from typing import TypeVar

from rewardbox.errors import SandboxError
from rewardbox.sandbox.warm_parent import Preload, RunVoided, WarmParent

T = TypeVar("T")


class Slot:
    """Runs one job at a time. Get one from `join`, and `leave` it when done."""

    def __init__(self, preload: Preload) -> None:
        self._preload = preload
        self._parent: WarmParent | None = None
        self._turn = threading.Lock()
        self._users = 0

    @classmethod
    def join(cls, preload: Preload) -> "Slot":
        """A slot of the caller's own, or the one that this process has for these devices."""
        with _shared.lock:
            slot = cls(preload)
            if preload.profile.devices:
                slot = _shared.slots.setdefault(preload, slot)
            slot._users += 1
        return slot

    def leave(self) -> None:
        """The last to leave ends the parent."""
        with _shared.lock:
            self._users -= 1
            if self._users:
                return
            _shared.slots.pop(self._preload, None)
        if self._parent:
            self._parent.close()

    def warm_up(self) -> None:
        if self._parent is None:
            with self._turn:
                self._parent = self._parent or WarmParent(self._preload)

    def use(self, work: Callable[[WarmParent], T]) -> T:
        """Take a turn with the parent."""
        with self._turn:
            was_idle = self._parent is not None and self._parent.has_served
            try:
                return self._use_once(work)
            except (SandboxError, ConnectionError):
                if self._parent or not was_idle:
                    raise
            # It or its judge may have been killed while idle, as may every other worker's. That
            # must not use up the job's retries.
            return self._use_once(work)

    def _use_once(self, work: Callable[[WarmParent], T]) -> T:
        parent = self._parent = self._parent or WarmParent(self._preload)
        try:
            return work(parent)
        except RunVoided:
            raise
        except BaseException:
            self._parent = None
            parent.close()
            raise


class _Shared:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.slots: dict[Preload, Slot] = {}


_shared = _Shared()
os.register_at_fork(after_in_child=_shared.reset)
