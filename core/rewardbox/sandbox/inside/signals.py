"""A request to stop that comes from outside, as from `pkill`, does not reach confined code.

That code ends with its parent anyway. If such a signal ended it, we would have to tell that death
from one that it had staged. The signals that it sends itself work as usual.

Forks of the parent get the handler below. Programs are traced, and `tracing` holds the signal back.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import os
import signal
from collections.abc import Callable
from typing import Any

STOPS = frozenset(map(int, (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)))

_sent: set[int] = set()  # by this process to itself, and not yet handled


def shield_forks() -> None:
    """Call it in the parent, which itself still stops for all but a hang-up."""
    parent, send = os.getpid(), signal.raise_signal

    def handle(number: int, frame: object) -> None:
        if number in _sent or (os.getpid() == parent and number != signal.SIGHUP):
            _sent.discard(number)
            if number == signal.SIGINT:
                raise KeyboardInterrupt
            signal.signal(number, signal.SIG_DFL)
            send(number)

    for number in STOPS:
        signal.signal(number, handle)
    # A handler in Python is not told who sent the signal. Confined code can signal only itself.
    os.kill = _noting(os.kill)
    signal.pthread_kill = _noting(signal.pthread_kill)
    signal.raise_signal = _noting(signal.raise_signal)
    _thread.interrupt_main = _noting(_thread.interrupt_main)


def shield_program() -> None:
    """For one that is not traced. Some runtimes undo only one of these two steps."""
    _signal.pthread_sigmask(_signal.SIG_BLOCK, STOPS)
    for number in STOPS:
        _signal.signal(number, _signal.SIG_IGN)


def _noting(send: Callable[..., None]) -> Callable[..., None]:
    def note_and_send(*args: Any) -> None:
        _sent.add(args[-1] if args else signal.SIGINT)
        send(*args)

    return note_and_send
