"""Finding files that are much alike, such as one that was renamed or copied for another device."""

import heapq
import zlib
from collections import defaultdict

_SHARED = 0.6  # of the distinct lines of the longer file
_FEWEST_LINES = 10
_PROBES = 8
_PATHS_FOR_A_PROBE = 50  # a line that more files have, such as a licence's, finds no copy


class Copies:
    """Copies almost surely share one of their lowest hashes of lines, so few pairs are compared."""

    def __init__(self) -> None:
        self._by_probe: dict[int, dict[str, frozenset[int]]] = defaultdict(dict)

    def add(self, path: str, text: str) -> set[str]:
        """Remember a version of a file. Gives the other paths that have held much the same."""
        lines = frozenset(zlib.crc32(line.strip().encode()) for line in text.splitlines())
        if len(lines) < _FEWEST_LINES:
            return set()
        copies = set()
        for probe in heapq.nsmallest(_PROBES, lines):
            known = self._by_probe[probe]
            for other, its_lines in known.items():
                if other != path and other not in copies and _are_alike(lines, its_lines):
                    copies.add(other)
            if path in known or len(known) < _PATHS_FOR_A_PROBE:
                known[path] = lines
        return copies


def _are_alike(one: frozenset[int], other: frozenset[int]) -> bool:
    return len(one & other) >= _SHARED * max(len(one), len(other))
