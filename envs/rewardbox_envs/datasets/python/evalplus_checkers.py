"""The tasks that EvalPlus's harness compares in a way of their own.

The text of one of these functions goes into a task as its checker, so each stands alone.
"""

from typing import Any


def as_sets(args: list[Any], expected: Any, actual: Any) -> bool:
    try:
        return set(actual) == set(expected)
    except TypeError:
        return False


def as_truth(args: list[Any], expected: Any, actual: Any) -> bool:
    return bool(expected) == (actual if isinstance(actual, bool) else actual is not None)


def any_root(args: list[Any], expected: Any, actual: Any) -> bool:
    if not isinstance(actual, int | float):
        return False
    remainder = sum(factor * actual**power for power, factor in enumerate(args[0]))
    return bool(actual == expected or abs(remainder) <= 1e-4)


def anything(args: list[Any], expected: Any, actual: Any) -> bool:
    return True


def or_zero(args: list[Any], expected: Any, actual: Any) -> bool:
    return actual in (expected, 0)


def or_with_padded_digits(args: list[Any], expected: Any, actual: Any) -> bool:
    width = max(len(str(number)) for number in args)
    first, second = (map(int, str(number).rjust(width, "0")) for number in args)
    return actual in (expected, sum(abs(a - b) for a, b in zip(first, second, strict=True)))


def or_with_upright_height(args: list[Any], expected: Any, actual: Any) -> bool:
    side, height = args
    slant = (side**2 / 4 + height**2) ** 0.5
    return actual in (expected, round(side**2 + 2 * side * slant))
