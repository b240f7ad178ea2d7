"""Work whose client has hung up, kept for that client's next try.

OpenRLHF sends no id, and a group often holds the same answer twice. So a request counts as a retry
only if a request with the same body was abandoned, and each piece of work is handed on once.
"""

import hashlib
from concurrent.futures import Future
from typing import NamedTuple

from cachetools import TTLCache

Reply = tuple[int, str]
"""A status, and a body."""

# OpenRLHF tries again after one second.
_SECONDS_KEPT = 60
_MAX_BYTES = 256 << 20
_MAX_REQUESTS = 1 << 16


class _Kept(NamedTuple):
    replies: list[Future[Reply]]
    body_bytes: int


class AbandonedWork:
    """It is for the one thread of an event loop."""

    def __init__(self) -> None:
        self._kept: TTLCache[bytes, _Kept] = TTLCache(_MAX_BYTES, _SECONDS_KEPT, getsizeof=_charge)

    def keep(self, route: str, body: bytearray, reply: Future[Reply]) -> None:
        key = _key(route, body)
        earlier = self._kept.pop(key, _Kept([], 0)).replies
        self._kept[key] = _Kept([*earlier, reply][-_MAX_REQUESTS:], len(body))

    def take(self, route: str, body: bytearray) -> Future[Reply] | None:
        """The oldest abandoned work for this request, which may be finished by now."""
        if not self._kept:  # as it nearly always is, and then no body is hashed
            return None
        key = _key(route, body)
        kept = self._kept.pop(key, None)
        if kept is None:
            return None
        first, *others = kept.replies
        if others:
            self._kept[key] = kept._replace(replies=others)
        return first


def _key(route: str, body: bytearray) -> bytes:
    return route.encode() + hashlib.sha256(body).digest()


def _charge(kept: _Kept) -> int:
    """Work holds its body until it has run."""
    return min(len(kept.replies) * max(kept.body_bytes, _MAX_BYTES // _MAX_REQUESTS), _MAX_BYTES)
