"""The answers that wait for a worker, and which of them goes next."""

import contextlib
from collections import OrderedDict, deque
from collections.abc import Collection, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from typing import NamedTuple

from rewardbox.environment import Environment
from rewardbox.records import Result
from rewardbox.scoring import durations

_LONGEST_SERIES, _SERIES_SECONDS = 32, 0.12
_LONG_SECONDS, _LONG_ONES_IN_A_ROW = 0.1, 16

current_client: ContextVar[Hashable] = ContextVar("client", default=None)


@contextlib.contextmanager
def on_behalf_of(client: Hashable) -> Iterator[None]:
    """Say whose answers are scored within. Clients take turns, and none can hold up the others."""
    token = current_client.set(client)
    try:
        yield
    finally:
        current_client.reset(token)


class Queued(NamedTuple):
    env: Environment
    answer: str
    future: Future[Result]
    client: Hashable
    runs_ahead: bool


class Backlog:
    """A queue for each task of each client. Its user holds a lock."""

    def __init__(self) -> None:
        self._clients: OrderedDict[Hashable, OrderedDict[str, deque[Queued]]] = OrderedDict()
        self.size = 0

    def add(self, work: Queued) -> None:
        self._queue_for(work).append(work)
        self.size += 1

    def give_back(self, series: Sequence[Queued]) -> None:
        """Undo a part of what `take` did."""
        self._queue_for(series[0]).extendleft(reversed(series))
        self._clients[series[0].client].move_to_end(series[0].env.digest, last=False)
        self.size += len(series)

    def has_others_than(self, clients: Collection[Hashable]) -> bool:
        return any(client not in clients for client in self._clients)

    def next_client(self, running: Sequence[Hashable], barred: Collection[Hashable]) -> Hashable:
        """Of those that are not barred, the one that has the fewest workers."""
        busy = []
        for client in self._clients:
            if client not in barred:
                if client not in running:
                    return client
                busy.append(client)
        return min(busy, key=running.count)

    def take(self, client: Hashable, warm: str, workers: int) -> list[Queued]:
        """Answers to one task: to that with the digest `warm`, if the client has any."""
        tasks = self._clients[client]
        digest = warm if warm in tasks else next(iter(tasks))
        queue = tasks[digest]
        env = queue[0].env
        length = min(len(queue), self._length(env, workers)) if queue[0].runs_ahead else 1
        series = [queue.popleft() for _ in range(length)]
        self.size -= len(series)
        if not queue:
            del tasks[digest]
        elif durations.expected(env) < _LONG_SECONDS or not len(queue) % _LONG_ONES_IN_A_ROW:
            tasks.move_to_end(digest)  # so that the next worker warms a judge for another task
        if tasks:
            self._clients.move_to_end(client)
        else:
            del self._clients[client]
        return series

    def __iter__(self) -> Iterator[Queued]:
        for tasks in self._clients.values():
            for queue in tasks.values():
                yield from queue

    def _length(self, env: Environment, workers: int) -> int:
        """A series is short, and leaves work for every other worker."""
        that_fit = _SERIES_SECONDS / (durations.measured(env) or 1e-9)
        return max(1, int(min(_LONGEST_SERIES, that_fit, self.size / (2 * workers))))

    def _queue_for(self, work: Queued) -> deque[Queued]:
        if work.client not in self._clients:
            self._clients[work.client] = OrderedDict()
        tasks, digest = self._clients[work.client], work.env.digest
        if digest not in tasks:
            tasks[digest] = deque()
        return tasks[digest]
