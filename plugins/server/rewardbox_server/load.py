"""What the server has in hand, and whether there is room for more."""

import contextlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from rewardbox_server.messages import ServerError

_MOST_BYTES = 1 << 30
# Large requests leave room for small ones.
_LARGE_BYTES, _MOST_BYTES_FOR_LARGE_ONES = 1 << 20, 768 << 20
_SHARE_FOR_NEWCOMERS = 1 / 8


class Load:
    """Counts requests from their first byte to their reply.

    Attributes:
        answers: Those that are queued or running, and rollouts.
        uploads: The requests whose body is still arriving.
        size: The bytes of all requests, uploads included.
    """

    def __init__(self, max_queue: int) -> None:
        self._max_queue = max_queue
        self._requests: Counter[Hashable] = Counter()  # by client
        self.answers = self.uploads = self.size = 0

    @contextlib.contextmanager
    def upload(self) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with the size of each part. That raises if there is no room."""
        received = 0

        def receive(size: int) -> None:
            nonlocal received
            received, self.size = received + size, self.size + size
            self._check_size(received, self.size)

        self.uploads += 1
        try:
            yield receive
        finally:
            self.uploads, self.size = self.uploads - 1, self.size - received

    @contextlib.contextmanager
    def request(self, client: Hashable, answers: int, size: int) -> Iterator[None]:
        """Hold a place. A client that fills the queue does not shut out one that has none."""
        self._check_size(size, self.size + size)
        spare = 0 if client in self._requests else int(_SHARE_FOR_NEWCOMERS * self._max_queue)
        # An idle server takes a request of any allowed size.
        if self.answers and self.answers + answers > self._max_queue + spare:
            raise ServerError("overloaded", f"the server has {self.answers:,} answers in hand")
        self._requests[client] += 1
        self.answers, self.size = self.answers + answers, self.size + size
        try:
            yield
        finally:
            self.answers, self.size = self.answers - answers, self.size - size
            self._requests[client] -= 1
            if not self._requests[client]:
                del self._requests[client]

    def _check_size(self, own: int, total: int) -> None:
        if total > (_MOST_BYTES_FOR_LARGE_ONES if own > _LARGE_BYTES else _MOST_BYTES):
            raise ServerError("overloaded", f"the server has {self.size >> 20:,} MiB in hand")
