"""Knowing a row again. Trainers hand over a new copy of its tests with every completion."""

import hashlib
import itertools
import pickle
from collections.abc import Hashable
from typing import Any, NamedTuple

from cachetools import LRUCache

from rewardbox.once import Once

_LARGE_BYTES = 16 << 10  # a smaller row is hashed in less time than it is looked up
_MOST_BYTES, _LEAST_ROWS = 64 << 20, 8
_SKETCH_DEPTH, _SKETCH_ITEMS, _SKETCH_CHARACTERS = 3, 12, 64
_CONTAINERS = {dict, list, tuple}
_PLAIN = {bool, bytes, int, list, str, tuple, type(None)}


class _Seen(NamedTuple):
    row: object
    digest: bytes
    size: int


_recent = Once[_Seen](
    lambda: LRUCache(_MOST_BYTES, lambda seen: min(seen.size, _MOST_BYTES // _LEAST_ROWS))
)


def fingerprint(row: object) -> bytes:
    """A large row is hashed once, and after that only compared, which is many times quicker.

    Raises:
        Exception: Whatever `pickle` does, if the row holds an object that it cannot write.
    """
    sketch = _sketch(row, _SKETCH_DEPTH)
    if (seen := _recent.find(sketch)) and are_same(row, seen.row):
        return seen.digest
    packed = pickle.dumps(row)
    digest = hashlib.sha256(packed).digest()
    if len(packed) >= _LARGE_BYTES:
        _recent.forget(sketch)
        # A copy, since its owner may change the row itself.
        _recent.get(sketch, lambda: _Seen(pickle.loads(packed), digest, len(packed)))
    return digest


def are_same(first: object, second: object) -> bool:
    """Whether they are equal, and of the same types throughout.

    To Python, `[1]`, `[1.0]` and `[True]` are equal. As tests they are not.
    """
    try:
        return bool(first == second) and _have_same_types(first, second)
    except (ValueError, RuntimeError):  # arrays or tensors nested in a column
        return False


def _have_same_types(first: object, second: object) -> bool:
    """It goes level by level, so that a million small lists cost no million calls."""
    ours, theirs = [first], [second]
    while ours:
        types = [*map(type, ours)]
        kinds = set(types)
        if types != [*map(type, theirs)]:
            return False
        if not kinds <= _PLAIN and _particulars(ours) != _particulars(theirs):
            return False
        if kinds.isdisjoint(_CONTAINERS):
            break
        ours, theirs = _items_of(ours, kinds), _items_of(theirs, kinds)
    return True


def _particulars(values: list[Any]) -> list[object]:
    """What `==` overlooks: the order of keys, the sign of a zero, and all of an unknown type."""
    return [
        [*each] if type(each) is dict else repr(each) if type(each) is float else id(each)
        for each in values
        if type(each) not in _PLAIN and not (type(each) is float and each)
    ]


def _items_of(values: list[Any], kinds: set[type]) -> list[object]:
    if not kinds <= {list, tuple}:
        values = [
            (*each, *each.values()) if type(each) is dict else each
            for each in values
            if type(each) in _CONTAINERS
        ]
    return list(itertools.chain.from_iterable(values))


def _sketch(value: object, depth: int) -> Hashable:
    """A few features, which are found in a time that does not grow with the row."""
    if isinstance(value, str):
        return len(value), value[:_SKETCH_CHARACTERS], value[-_SKETCH_CHARACTERS:]
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        first = itertools.islice(items, _SKETCH_ITEMS if depth else 0)
        return len(value), *(_sketch(item, depth - 1) for item in first)
    return value if isinstance(value, int | float) else None
