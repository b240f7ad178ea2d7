"""Choosing the entries that fit on a page."""

import heapq
import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from rewardbox_insight.report.page import embedded

Entry = dict[str, Any]

_MOST_BYTES = 3_000_000  # with plotly's 4.7 MB and the tables, a page stays under 10 MB


class Sample:
    """All the entries if they fit. Otherwise a random few of each label, so that rare ones show."""

    def __init__(self) -> None:
        self.seen = 0
        self._random = random.Random(0)
        self._kept: dict[str, list[tuple[float, int, int, Entry]]] = defaultdict(list)
        self._bytes: Counter[str] = Counter()
        self._bar: dict[str, float] = {}

    def offer(self, label: str, make: Callable[[], Entry]) -> None:
        self.seen += 1
        if (luck := self._random.random()) < self._bar.get(label, 0):
            return
        entry = make() | {"label": label}
        size = len(embedded(entry)) + 1
        heapq.heappush(self._kept[label], (luck, self.seen, size, entry))
        self._bytes[label] += size
        while self._bytes[label] > _MOST_BYTES:
            self._bar[label], _, size, _ = heapq.heappop(self._kept[label])
            self._bytes[label] -= size

    def entries(self) -> list[Entry]:
        """In the order in which they came."""
        in_turn = itertools.zip_longest(*(sorted(k, reverse=True) for k in self._kept.values()))
        chosen, room = {}, _MOST_BYTES
        for _, number, size, entry in filter(None, itertools.chain.from_iterable(in_turn)):
            if size <= room:
                chosen[number], room = entry, room - size
        return [chosen[number] for number in sorted(chosen)]
