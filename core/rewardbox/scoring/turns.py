"""Letting one worker of a pool run with no other beside it."""

import contextlib
import threading
from collections.abc import Iterator


class Turns:
    """Use it in a `with` statement for an ordinary turn, which any number may have at once."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._one_alone = threading.Lock()
        self._running = self._wanting_alone = 0

    def __enter__(self) -> None:
        with self._changed:
            while self._wanting_alone:
                self._changed.wait()
            self._running += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._running -= 1
            if self._wanting_alone:
                self._changed.notify_all()

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Wait for the turns that have begun, and let no other begin."""
        with self._changed:
            self._wanting_alone += 1
            self._changed.wait_for(lambda: not self._running)
        try:
            with self._one_alone:
                yield
        finally:
            with self._changed:
                self._wanting_alone -= 1
                self._changed.notify_all()
