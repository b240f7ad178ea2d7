"""Calls that the warm parent makes once, so that no child is the first to make them.

A first call fills caches and specialises bytecode, and in a child each page so written is copied.
"""

import sys
import typing
from typing import Any

from rewardbox_envs.python.judging import loading

ROUNDS = 30


def rehearse() -> None:
    for name in ("List", "Optional"):  # as answers annotate their functions
        for item in (int, float, str, Any):
            getattr(typing, name)[item]
    for _ in range(ROUNDS):
        loading.load([_usual.__code__])
    del sys.modules[loading.MODULE]


def _usual() -> None:
    from typing import List  # noqa: F401, UP035
