"""The place of a warm parent, which starts on first need and again after a failure."""

import threading
from collections.abc import Callable
from typing import TypeVar

from rewardbox.errors import SandboxError
from rewardbox.once import PerProcess
from rewardbox.sandbox.warm_parent import Preload, RunVoided, WarmParent

T = TypeVar("T")


class Slot:
    """Runs one job at a time on each parent. Get one from `join`, and `leave` it when done."""

    def __init__(self, preload: Preload) -> None:
        self._preload = preload
        self._idle: list[WarmParent] = []
        self._turns = threading.Semaphore(preload.profile.parents)
        self._users = 0

    @classmethod
    def join(cls, preload: Preload) -> "Slot":
        """A slot of the caller's own, or the one that this process has for these devices."""
        with _lock():
            slot = cls(preload)
            if preload.profile.devices:
                slot = _for_devices().setdefault(preload, slot)
            slot._users += 1
        return slot

    def leave(self) -> None:
        """The last to leave ends the parents."""
        with _lock():
            self._users -= 1
            if self._users:
                return
            _for_devices().pop(self._preload, None)
        while self._idle:
            self._idle.pop().close()

    def warm_up(self) -> None:
        if not self._idle:
            self.use(lambda parent: None)

    def use(self, work: Callable[[WarmParent], T]) -> T:
        """Take a turn with the parent that was used last, or with a new one."""
        with self._turns:
            parent = self._take_idle() or WarmParent(self._preload)
            was_idle = parent.has_served
            try:
                return self._use_once(parent, work)
            except (SandboxError, ConnectionError) as error:
                if isinstance(error, RunVoided) or not was_idle:
                    raise
            # It or its judge may have been killed while idle, as may every other worker's. That
            # must not use up the job's retries.
            return self._use_once(WarmParent(self._preload), work)

    def _take_idle(self) -> WarmParent | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _use_once(self, parent: WarmParent, work: Callable[[WarmParent], T]) -> T:
        try:
            result = work(parent)
        except RunVoided:
            self._idle.append(parent)
            raise
        except BaseException:
            parent.close()
            raise
        self._idle.append(parent)
        return result


_lock, _for_devices = PerProcess(threading.Lock), PerProcess(dict[Preload, Slot])
