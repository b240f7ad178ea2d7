"""Helper processes, for our own Python that would otherwise hold the trainer's GIL.

They confine nothing, and never run an answer's code. One is started only when this process has
spent about as long on such work as the start takes, so a small job never has one.
"""

import contextlib
import io
import os
import pickle
import queue
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from rewardbox.scoring.cores import usable_cores

T = TypeVar("T")

_SECONDS_BEFORE_STARTING_ONE = 0.1
_LONGEST_WAIT_SECONDS = 1.0
_IDLE_SECONDS = 300.0
_MOST_FAILED_STARTS = 3
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)


def in_helper(function: Callable[..., T], *args: Any) -> T:
    """Call a pure function in a helper process if one is ready, and otherwise in this one.

    The function, its arguments and its result should be small when pickled. If anything fails
    over there, the call is made here.
    """
    if helper := _helpers.borrow():
        reply: list[T] = _helpers.call(helper, function, args)
        if reply:
            return reply[0]
    started = time.thread_time()
    try:
        return function(*args)
    finally:
        _helpers.note_own_work(time.thread_time() - started)


def stop_idle_helpers() -> None:
    _helpers.stop_idle()


class _Helper(NamedTuple):
    process: subprocess.Popen[bytes]
    line: socket.socket
    replies: io.BufferedReader

    def hang_up(self) -> None:
        self.line.close()
        self.replies.raw.close()  # without the buffer's lock, which a fork may find held


class _Helpers:
    def __init__(self) -> None:
        self._all: set[_Helper] = set()
        self.reset()

    def reset(self) -> None:
        """A forked process must neither use its parent's helpers nor keep them alive."""
        for helper in self._all:
            helper.process.returncode = 0
            helper.hang_up()
        self._all = set()
        self._lock = threading.Lock()
        self._idle: queue.LifoQueue[_Helper] = queue.LifoQueue()
        self._starter: threading.Thread | None = None
        self._own_seconds, self._failed_starts, self._most = 0.0, 0, 1

    def borrow(self) -> _Helper | None:
        """Once there is one for each core, waiting is better than doing the work here."""
        try:
            return self._idle.get(len(self._all) >= self._most, _LONGEST_WAIT_SECONDS)
        except queue.Empty:
            return None

    def call(self, helper: _Helper, function: Callable[..., Any], args: Any) -> list[Any]:
        """A list of the result, which is empty after a failure."""
        reply: list[Any] | None = None
        try:
            with contextlib.suppress(Exception):
                helper.line.sendall(pickle.dumps((function, args)), _NO_SIGPIPE)
                reply = pickle.load(helper.replies)
        finally:
            if reply is None:
                self._stop(helper)
            else:
                self._idle.put(helper)
        return reply or []

    def note_own_work(self, seconds: float) -> None:
        with self._lock:
            if self._starter or self._failed_starts >= _MOST_FAILED_STARTS:
                return
            self._own_seconds += seconds
            if self._own_seconds < _SECONDS_BEFORE_STARTING_ONE:
                return
            self._own_seconds, self._most = 0.0, usable_cores()
            if len(self._all) < self._most:
                starter = threading.Thread(target=self._start, daemon=True)
                with contextlib.suppress(RuntimeError):  # the machine is out of threads
                    starter.start()
                    self._starter = starter

    def stop_idle(self) -> None:
        if starter := self._starter:
            starter.join()
        with contextlib.suppress(queue.Empty):
            while True:
                self._stop(self._idle.get_nowait())

    def _start(self) -> None:
        helper = None
        try:
            helper = _spawn()
            self._all.add(helper)
            pickle.load(helper.replies)
            self._idle.put(helper)
            self._failed_starts = 0
        except (OSError, EOFError):
            self._failed_starts += 1
            if helper:
                self._stop(helper)
        finally:
            with self._lock:
                self._starter = None

    def _stop(self, helper: _Helper) -> None:
        self._all.discard(helper)
        helper.hang_up()
        helper.process.kill()
        helper.process.wait()


def _spawn() -> _Helper:
    """Not by `multiprocessing`, which would fork the trainer or import its script again."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the owner to handle
        )
        line = socket.socket(fileno=ours.detach())
    line.setblocking(True)  # a program may have set a default timeout for all sockets
    return _Helper(process, line, line.makefile("rb"))


def _serve() -> None:
    """A helper ends when its owner does, or when it has long had no work."""
    line = socket.socket(fileno=0)
    line.settimeout(_IDLE_SECONDS)
    line.sendall(pickle.dumps("ready"))
    requests = line.makefile("rb")
    while True:
        function, args = pickle.load(requests)
        try:
            reply = [function(*args)]
        except Exception:
            reply = []
        line.sendall(pickle.dumps(reply))


_helpers = _Helpers()
os.register_at_fork(after_in_child=_helpers.reset)

if __name__ == "__main__":
    _serve()
