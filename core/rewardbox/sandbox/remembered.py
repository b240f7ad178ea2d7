"""Keeping what came of running something, where a failure may have been the machine's."""

import math
from collections.abc import Callable, Hashable
from time import monotonic
from typing import Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from rewardbox.once import Once
from rewardbox.sandbox.shortages import machine

T = TypeVar("T")

_REST_FACTOR = 10


class _Entry(NamedTuple, Generic[T]):
    value: T
    stands_until: float


class Remembered(Generic[T]):
    """Like `Once`, but only a success is kept for good.

    A failure on a machine that is short raises `SandboxError`. Any other is tried again for the
    next who asks. If it repeats, it stands for ten times as long as it took, to bound that cost.

    Args:
        is_success: Says which a value is.
        weigh: A value's size, if only `room` of them in all is to be kept.
    """

    def __init__(
        self,
        is_success: Callable[[T], object],
        weigh: Callable[[T], int] = lambda value: 1,
        room: float = math.inf,
    ) -> None:
        self._is_success = is_success
        self._entries = Once[_Entry[T]](
            lambda: LRUCache(room, lambda entry: min(weigh(entry.value), room))
        )

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        is_own = is_repeat = False

        def attempt() -> _Entry[T]:
            nonlocal is_own
            is_own, started = True, monotonic()
            if self._is_success(value := compute()):
                return _Entry(value, math.inf)
            machine().check()
            stands = is_repeat and not machine().was_short_since(started)
            return _Entry(value, monotonic() + _REST_FACTOR * (monotonic() - started) * stands)

        while True:
            entry = self._entries.get(key, attempt)
            if is_own or monotonic() < entry.stands_until:
                return entry.value
            self._entries.forget(key)
            is_repeat = True
