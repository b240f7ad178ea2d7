"""The base of backends that judge somewhere else."""

import abc
import asyncio
import contextlib
import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from typing import NamedTuple

from rewardbox.environment import Environment
from rewardbox.errors import AccessDenied, IsolationUnavailable
from rewardbox.once import PerProcess
from rewardbox.records import Result
from rewardbox.remote.retries import Retries, TryAgain
from rewardbox.remote.wire import Item

logger = logging.getLogger(__name__)

_CHUNK_CHARACTERS = 4 << 20


class _Entry(NamedTuple):
    item: Item
    future: Future[Result]


class RemoteBackend(abc.ABC):
    """Gathers answers into chunks, and keeps several in flight from a thread of its own.

    The thread starts with the first answer, and ends when it has been idle for a while.
    """

    chunk_size = 16
    chunks_in_flight = 64
    idle_seconds = 10.0

    def __init__(self, deadline: float) -> None:
        retries = Retries(deadline)
        self._courier = PerProcess(lambda: _Courier(self, retries))

    @abc.abstractmethod
    def session(self) -> contextlib.AbstractAsyncContextManager[object]:
        """What is open while there is work. Entering it must not wait for the other side."""

    @abc.abstractmethod
    async def exchange(self, items: Sequence[Item]) -> list[Result]:
        """Judge a chunk, or raise `TryAgain`."""

    def submit(self, env: Environment, answer: str) -> Future[Result]:
        return self._courier().submit(env, answer)

    def close(self) -> None:
        """End the session, once the work in hand is done."""
        self._courier().close()


class _Courier:
    """One process's queue for a backend, and the thread that empties it."""

    def __init__(self, backend: RemoteBackend, retries: Retries) -> None:
        self._backend, self._retries, self._lock = backend, retries, threading.Lock()
        self._queue: deque[_Entry] = deque()
        self._thread: threading.Thread | None = None
        self._is_serving = self._closing = False
        self._wake: Callable[[], object] = lambda: None

    def submit(self, env: Environment, answer: str) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            self._queue.append(_Entry((env, answer), future))
            self._closing = False
            if not self._is_serving:
                self._thread = threading.Thread(target=self._run, args=[self._thread], daemon=True)
                self._thread.start()
                self._is_serving = True
            elif len(self._queue) == 1:
                self._wake()
        return future

    def close(self) -> None:
        with self._lock:
            self._closing, thread = True, self._thread
            self._wake()
        if thread:
            thread.join()

    def _run(self, previous: threading.Thread | None) -> None:
        if previous:
            previous.join()  # its session may still be closing
        try:
            asyncio.run(self._serve())
        except Exception as error:
            with self._lock:
                stranded = []
                if self._thread is threading.current_thread():
                    stranded, self._queue = list(self._queue), deque()
                    self._is_serving, self._wake = False, lambda: None
            logger.warning("A remote backend stopped: %r", error)
            _settle(stranded, error)

    async def _serve(self) -> None:
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        self._wake = lambda: loop.call_soon_threadsafe(news.set)
        flying: set[asyncio.Task[None]] = set()

        def landed(task: asyncio.Task[None]) -> None:
            flying.discard(task)
            news.set()

        async with self._backend.session():
            is_idle = False
            while True:
                news.clear()
                while len(flying) < self._backend.chunks_in_flight and (chunk := self._take()):
                    flying.add(task := loop.create_task(self._fly(chunk)))
                    task.add_done_callback(landed)
                with self._lock:
                    if (is_idle or self._closing) and not flying and not self._queue:
                        self._is_serving, self._wake = False, lambda: None
                        return
                try:
                    async with asyncio.timeout(self._backend.idle_seconds):
                        await news.wait()
                    is_idle = False
                except TimeoutError:
                    is_idle = True

    def _take(self) -> list[_Entry]:
        chunk: list[_Entry] = []
        size, most = 0, self._backend.chunk_size
        with self._lock:
            while self._queue and len(chunk) < most and size < _CHUNK_CHARACTERS:
                if not (entry := self._queue.popleft()).future.cancelled():
                    chunk.append(entry)
                    size += len(entry.item[1])
        return chunk

    async def _fly(self, chunk: list[_Entry]) -> None:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()

        def give_up_if_unwanted(future: Future[Result]) -> None:
            if task and future.cancelled() and all(entry.future.done() for entry in chunk):
                with contextlib.suppress(RuntimeError):  # the loop has ended
                    loop.call_soon_threadsafe(task.cancel)

        for entry in chunk:
            entry.future.add_done_callback(give_up_if_unwanted)
        items = [entry.item for entry in chunk]
        try:
            _settle(chunk, await self._retries.run(lambda: self._backend.exchange(items)))
        except TryAgain as failure:
            _settle(chunk, [Result.from_failure(str(failure))] * len(chunk))
        except (AccessDenied, IsolationUnavailable) as error:
            _settle(chunk, error)
        except Exception as error:
            if len(chunk) == 1:
                return _settle(chunk, error)
            for entry in chunk:  # so that one which is too large, say, takes no others with it
                await self._fly([entry])


def _settle(chunk: Sequence[_Entry], outcome: Sequence[Result] | Exception) -> None:
    for number, entry in enumerate(chunk):
        with contextlib.suppress(InvalidStateError):  # the caller has cancelled
            if isinstance(outcome, Exception):
                entry.future.set_exception(outcome)
            else:
                entry.future.set_result(outcome[number])
