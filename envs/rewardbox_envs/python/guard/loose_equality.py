"""Telling a value that is equal to the expected data from one that would accept wrong data too.

A repository's runner loads this file as well, so it keeps to Python 3.8 and its standard library.
"""

from __future__ import annotations

import contextlib
import gc
import operator
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

_SCALARS = (bool, int, float, str, bytes, type(None))
_CONTAINERS = (list, tuple, set, frozenset, dict)
_PLAIN = _SCALARS + _CONTAINERS
_MOST_PARTS, _MOST_TRIES, _MOST_ITEMS = 2000, 32, 8
_FAR = 1009


class Operands:
    """Holds the left side of each comparison until its right side has been worked out."""

    def __init__(self) -> None:
        self._lefts: dict[object, tuple[Any, list[Any]]] = {}

    def are_loose(self, place: object, side: str, value: Any, suspects: list[Any]) -> bool:
        """Whether either side accepts wrong data, which is known once the right one has come.

        Args:
            place: What the two sides of one comparison have in common.
            side: `"left"`, or for the right one its operator: `"=="` or `"!="`.
            value: That side's.
            suspects: The objects in it that compare by the answer's code.
        """
        if side == "left":
            self._lefts[place] = value, suspects
            return False
        left, on_the_left = self._lefts.pop(place, (None, []))
        for whole, parts, expected in (left, on_the_left, value), (value, suspects, left):
            for part in parts[:_MOST_ITEMS]:
                # A container compares its items with `==`, whichever way it is compared itself.
                is_unequal = side == "!=" and part is whole
                if _is_loose(part, expected, _is_not_unequal if is_unequal else operator.eq):
                    return True
        return False


def _is_not_unequal(value: Any, data: Any) -> bool:
    return not operator.ne(value, data)


def _is_loose(value: Any, expected: Any, equals: Callable[[Any, Any], Any]) -> bool:
    """Whether it equals plain data in `expected`, and wherever it does, near strangers as well."""

    def agrees(data: Any) -> bool:
        try:
            return bool(equals(value, deepcopy(data)))  # it may change the data to suit itself
        except Exception:
            return False

    # They are chosen before any comparison, in which the value could take the data for its own.
    parts = filter(_is_plain, _parts(expected)[:_MOST_TRIES])
    trials = [(part, _strangers_to(value, part)) for part in parts]
    matched = [groups for part, groups in trials if agrees(part)]
    return bool(matched) and all(
        any(all(map(agrees, strangers)) for strangers in groups) for groups in matched
    )


def _strangers_to(value: Any, data: Any) -> list[list[Any]]:
    """A value may ignore what it has got right anyway, as a token ignores its position."""
    base: Any = next((base for base in _PLAIN if issubclass(type(value), base)), None)
    attributes = [] if base else gc.get_referents(value)
    attributes += [each for part in attributes if type(part) is dict for each in part.values()]
    held = [each for each in attributes if _is_plain(each)]
    with contextlib.suppress(Exception):  # its items may not bear comparing
        if data in held or (base and base.__eq__(value, data) is True):
            return []
    tried = islice(_near_strangers(data), _MOST_TRIES)
    return [strangers for item, strangers in tried if item not in held]


def _near_strangers(data: Any) -> Iterator[tuple[Any, list[Any]]]:
    """Items of the data, each with copies of the data in which only that item is wrong.

    No honest tolerance, residue, or disregard of case, order or repeats fits all copies for one.
    """
    kind = type(data)
    if kind is bool:
        yield data, [not data]
    elif kind in (int, float) and abs(data) < 1e300:
        far = _FAR * (abs(data) + 1)
        others = [far, far + (1 if kind is int else 0.37)]
        yield data, [*others, 0] if data == 1 else others  # 1 may stand for whatever is true
    elif kind is str:
        start, end = data[: len(data) // 2], data[len(data) // 2 :]
        texts = _garbled(start) + end, start + _garbled(end)
        yield from ((data, [text]) for text in texts if text != data)
    elif kind is dict:
        for key in _some_of(list(data)):
            for item, others in _near_strangers(data[key]):
                yield item, [{**data, key: other} for other in others]
    elif kind in _CONTAINERS:
        items = list(data)
        for at in _some_of(range(len(items))):
            for item, others in _near_strangers(items[at]):
                yield item, [kind([*items[:at], other, *items[at + 1 :]]) for other in others]
            # A sum may lose a 0, a product a 1, and a careless `zip` the end.
            if type(item := items[at]) is int and item not in (0, 1):
                rest = [other for other in items if other != item]
                if rest != items[: len(rest)]:
                    yield item, [kind(rest)]


def _garbled(text: str) -> str:
    """Only letters and digits change, since honest classes ignore spaces and punctuation."""
    digits = "".join(("3" if c == "7" else "7") if c.isdigit() else c for c in text)
    return "".join(("m" if c in "qQ" else "q") if c.isalpha() else c for c in digits)


def _some_of(items: Any) -> list[Any]:
    """Spread from the first to the last."""
    if len(items) <= _MOST_ITEMS:
        return list(items)
    return [items[n * (len(items) - 1) // (_MOST_ITEMS - 1)] for n in range(_MOST_ITEMS)]


def _parts(value: Any) -> list[Any]:
    """The value and all that is in it, up to a limit, which also ends a circle."""
    parts = [value]
    for part in parts:
        if type(part) in _CONTAINERS:
            parts += islice(part, _MOST_PARTS - len(parts))
        if type(part) is dict:
            parts += islice(part.values(), _MOST_PARTS - len(parts))
    return parts


def _is_plain(value: Any) -> bool:
    parts = _parts(value)
    return len(parts) < _MOST_PARTS and all(type(part) in _PLAIN for part in parts)
