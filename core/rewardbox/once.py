"""State that threads share. A trainer may fork while one holds a lock, so a fork starts afresh."""

import os
import threading
from collections.abc import Callable, Hashable, MutableMapping
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

_forks: list[None] = []  # one for each between the first process and this one
os.register_at_fork(after_in_child=lambda: _forks.append(None))


class PerProcess(Generic[T]):
    """Call it for this process's own `make()`.

    >>> lock = PerProcess(threading.Lock)
    >>> lock() is lock()
    True
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._by_generation: dict[int, T] = {}

    def __call__(self) -> T:
        try:
            return self._by_generation[len(_forks)]
        except KeyError:
            return self._by_generation.setdefault(len(_forks), self._make())


class Once(Generic[T]):
    """Values by key, each computed once however many threads ask. An exception is not kept.

    Args:
        make_cache: Makes where they are kept. To bound that, use one of `cachetools`.

    >>> lengths = Once[int]()
    >>> lengths.get("a", lambda: 1), lengths.get("a", lambda: 2), lengths.find("b")
    (1, 1, None)
    """

    def __init__(self, make_cache: Callable[[], MutableMapping[Hashable, T]] = dict) -> None:
        self._state = PerProcess(lambda: _State(make_cache()))

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute` holds up only the threads that want the same key."""
        state = self._state()
        with state.lock:
            if key in state.values:
                return state.values[key]
            turn = state.turns.setdefault(key, threading.Lock())
        with turn:
            with state.lock:
                if key in state.values:
                    return state.values[key]
            value = compute()
            with state.lock:
                state.values[key] = value
            return value

    def find(self, key: Hashable) -> T | None:
        """The value, if it has been computed."""
        state = self._state()
        with state.lock:
            return state.values.get(key)

    def forget(self, key: Hashable) -> None:
        state = self._state()
        with state.lock:
            state.values.pop(key, None)


class _State(Generic[T]):
    def __init__(self, values: MutableMapping[Hashable, T]) -> None:
        self.values = values
        self.lock = threading.Lock()
        self.turns: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
