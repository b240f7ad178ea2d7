"""Whether a result is the one that was expected."""

import math
from typing import Any

from rewardbox_envs.python.settings import Unordered


def same_value(actual: Any, expected: Any, tolerance: float, unordered: Unordered = False) -> bool:
    """Compare JSON data. Only an expected float has a tolerance."""
    if actual == expected:
        return True
    if isinstance(expected, float) and isinstance(actual, int | float) and abs(actual) < 1e308:
        return math.isclose(actual, expected, rel_tol=tolerance, abs_tol=tolerance)
    if type(actual) is not type(expected) or not isinstance(expected, list | dict):
        return False
    deep = unordered == "deep"
    if isinstance(expected, dict):
        if actual.keys() != expected.keys():
            return False
        actual, expected = [actual[key] for key in expected], list(expected.values())
    elif len(actual) != len(expected):
        return False
    elif unordered:
        actual, expected = (sorted(x, key=lambda v: _order(v, deep)) for x in (actual, expected))
    inner = unordered if deep else False
    return all(same_value(a, e, tolerance, inner) for a, e in zip(actual, expected, strict=True))


def _order(value: Any, deep: bool) -> tuple[int, Any]:
    """A key under which any JSON values sort, and near numbers lie together."""
    if isinstance(value, list):
        keys = [_order(item, deep) for item in value]
        return 3, sorted(keys) if deep else keys
    if isinstance(value, dict):
        return 4, sorted((key, _order(item, deep)) for key, item in value.items())
    return (0, 0) if value is None else (2 if isinstance(value, str) else 1, value)
