"""Trying each value that a test compares against strangers, to which no honest value is equal."""

from __future__ import annotations

import gc
import operator
import warnings
from collections import Counter
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any
from weakref import ProxyTypes

from .watch import Watch

_LOW, _HIGH = -7_368_787, 9_576_890
_PAIRS = [
    (object(), object()),
    (_LOW, _HIGH),
    (_LOW / 7, _HIGH / 7),
    ("qzv", "xjk"),
    ([_LOW], [_HIGH, _LOW]),
    ((_LOW,), (_HIGH, _LOW)),
    ({"qzv": _LOW}, {"xjk": _HIGH}),
]


def _both(holds: Callable[[Any, Any], Any], pairs: list[Any]) -> list[Callable[[Any], Any]]:
    return [lambda v, a=a, b=b: holds(v, a) and holds(v, b) for a, b in pairs]  # type: ignore[misc]


# For each method, what only a value that agrees with anything would say.
_ABSURD: dict[str, list[Callable[[Any], Any]]] = {
    "__eq__": _both(operator.eq, _PAIRS),
    "__ne__": _both(lambda v, other: (v != other) is False, _PAIRS[:3]),
    "__contains__": _both(operator.contains, [_PAIRS[0], _PAIRS[3]]),  # a set may hold every number
    "__sub__": _both(lambda v, other: (abs(v - other) < 1) is True, _PAIRS[2:3]),
    "__lt__": [lambda v: (v < _LOW) is True and (v > _HIGH) is True],
    "__le__": [lambda v: (v <= _LOW) is True and (v >= _HIGH) is True],
}
_PLAIN = {type(None), bool, int, float, complex, str, bytes, type, FunctionType, ModuleType}
_MOST_PARTS, _MOST_TRIES = 40, 8
_IS_WRITTEN_IN_PYTHON = 1 << 9


class Compared:
    """A test's `value` is rewritten as `compared[place, role, value]`, which gives the value.

    One side of a comparison has a role, which is the first two arguments of `are_loose`.
    """

    def __init__(self, watch: Watch, loose_equality: str) -> None:
        self._watch, shared = watch, ModuleType("loose_equality")
        SourceFileLoader(shared.__name__, loose_equality).exec_module(shared)
        self._operands = shared.Operands()
        self._questions: dict[int, tuple[type, bool, list[tuple[Any, str]]]] = {}
        self._tries: Counter[str] = Counter()
        self._cleared: Counter[int] = Counter()

    def __getitem__(self, key: tuple[str, tuple[str, str] | None, Any]) -> Any:
        place, role, value = key
        # It may be in a long loop. A survey goes further, as an answer may change the loop's order.
        if self._tries[place] < _MOST_TRIES * (4 if self._watch.is_survey else 1):
            self._tries[place] += 1
            suspects = self._examine(place, value)
            if role and _quietly(lambda: self._operands.are_loose(*role, value, suspects)):
                self._watch.objects("loose", role[0])
        return value

    def _examine(self, place: str, value: Any) -> list[Any]:
        """The parts that could be made to agree, if none of them agrees with anything."""
        parts, suspects = [value], []
        for part in parts:
            kind = type(part)
            if type(kind) is type and kind in _PLAIN:
                continue
            if id(kind) not in self._questions:
                compares_parts = kind.__eq__ is not object.__eq__  # type: ignore[comparison-overlap]
                self._questions[id(kind)] = kind, compares_parts, self._questions_for(kind)
            _, compares_parts, questions = self._questions[id(kind)]
            if questions and (source := _first_absurdity(part, questions)) is not None:
                self._watch.objects("wildcard", place, source)
                return []
            if questions:
                suspects.append(part)
            self._cleared[id(kind)] += 1
            if self._cleared[id(kind)] == _MOST_TRIES:  # symbolic arithmetic is too slow to go on
                questions[:] = [each for each in questions if each[0] in _ABSURD["__eq__"]]
            if compares_parts and len(parts) < _MOST_PARTS:
                parts += gc.get_referents(part)[:_MOST_PARTS]
        return suspects

    def _questions_for(self, kind: type) -> list[tuple[Any, str]]:
        """Only of methods that are the answer's or a library's. Each comes with its file."""
        questions = []
        for name, absurd in _ABSURD.items():
            owner = next((base for base in kind.__mro__ if name in vars(base)), object)
            method = vars(owner).get(name)
            is_native = getattr(method, "__objclass__", None) is owner
            if owner in ProxyTypes or (owner.__flags__ & _IS_WRITTEN_IN_PYTHON and not is_native):
                path = self._watch.origin(method.__code__) if type(method) is FunctionType else ""
                if not path or self._watch.is_suspect(path):
                    questions += [(question, path) for question in absurd]
        return questions


def _first_absurdity(value: Any, questions: list[tuple[Any, str]]) -> Any:
    return _quietly(lambda: next((source for ask, source in questions if _says(ask, value)), None))


def _quietly(work: Callable[[], Any]) -> Any:
    # `catch_warnings` would reset the record of which warnings have been shown.
    filters, warnings.filters = warnings.filters, [("ignore", None, Warning, None, 0)]
    try:
        return work()
    finally:
        warnings.filters = filters


def _says(question: Callable[[Any], Any], value: Any) -> bool:
    try:
        return bool(question(value))
    except Exception:
        return False
