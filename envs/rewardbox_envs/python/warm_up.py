"""Calls that the warm parent makes once, so that no child is the first to make them.

A first call fills caches and specialises bytecode, and in a child each page so written is copied.
"""

import sys
import typing
from typing import Any

from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.proxy.codec import Exchange
from rewardbox_envs.python.proxy.link import Link
from rewardbox_envs.python.proxy.objects import AnswerObjects, JudgeObjects

_ROUNDS = 30
_CALLS = [([2, 1], "a", (1.0, {"a": None})), ([],)]  # the second raises


def rehearse() -> None:
    for name in ("List", "Optional"):  # as answers annotate their functions
        for item in (int, float, str, Any):
            getattr(typing, name)[item]
    calls: list[Any] = [(lambda: _first, ()), *((_first, args) for args in _CALLS)]
    for _ in range(_ROUNDS):
        loading.load([_usual.__code__])
        answer, judge = AnswerObjects(print, {}), JudgeObjects(print, {})
        for function, args in calls:
            theirs, ours = Exchange(answer), Exchange(judge)
            args = theirs.decode(ours.encode(args))
            ours.decode(Link(0, answer, {}).perform(theirs, function, args, capture=False))
    del sys.modules[loading.MODULE]


def _usual() -> None:
    from typing import List  # noqa: F401, UP035


def _first(items: list[int], *_: object) -> int:
    return sorted(items)[0]
