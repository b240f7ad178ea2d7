"""Whether a result is the one that was expected."""

import functools
import math
import re
from typing import Any

Unordered = bool | str  # false, true for the outermost level, or "deep"

_NUMBER = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_EXACT_FLOATS = 2**53  # from here on, a float cannot tell one integer from the next
_LINE = re.compile(rb"\S[^\n]*")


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
    inner = deep and "deep"
    return all(same_value(a, e, tolerance, inner) for a, e in zip(actual, expected, strict=True))


def _order(value: Any, deep: bool) -> tuple[int, Any]:
    """A key under which any JSON values sort, and near numbers lie together."""
    if isinstance(value, list):
        keys = [_order(item, deep) for item in value]
        return 3, sorted(keys) if deep else keys
    if isinstance(value, dict):
        return 4, sorted((key, _order(item, deep)) for key, item in value.items())
    return (0, 0) if value is None else (2 if isinstance(value, str) else 1, value)


def same_output(
    actual: bytes,
    expected: bytes,
    tolerance: float,
    unordered: Unordered = False,
    numbers_by_value: bool = False,
) -> bool:
    """Compare word by word within lines, ignoring spacing and blank lines."""
    if actual.rstrip() == expected.rstrip():
        return True
    wanted = list(filter(None, map(bytes.split, expected.split(b"\n"))))
    # The output may be huge, so no more of it is split than the expected text calls for.
    lines, widest = _LINE.finditer(actual), max(map(len, wanted), default=0)
    printed = [
        line[0].split(None, widest if unordered else len(words))
        for words, line in zip(wanted, lines, strict=False)
    ]
    if len(printed) != len(wanted) or next(lines, None):
        return False
    if unordered == "deep":
        for words in (*printed, *wanted):
            words.sort(key=_word_order)
    if unordered:
        for rows in (printed, wanted):
            rows.sort(key=lambda words: list(map(_word_order, words)))
    same_word = functools.partial(_same_word, tolerance=tolerance, by_value=numbers_by_value)
    return all(
        ours == theirs or (len(ours) == len(theirs) and all(map(same_word, ours, theirs)))
        for ours, theirs in zip(printed, wanted, strict=True)
    )


def _word_order(word: bytes) -> tuple[float, bytes]:
    return float(word) if _NUMBER.fullmatch(word) else math.inf, word


def _same_word(actual: bytes, expected: bytes, tolerance: float, by_value: bool) -> bool:
    """Only a number that is expected with a decimal point has a relative tolerance."""
    if actual == expected:
        return True
    if not (_NUMBER.fullmatch(expected) and _NUMBER.fullmatch(actual)):
        return False
    if b"." not in expected:
        return by_value and _has_value(actual, expected, tolerance)
    close = math.isclose(float(actual), float(expected), rel_tol=tolerance, abs_tol=tolerance)
    return close and math.isfinite(float(expected))


def _has_value(actual: bytes, expected: bytes, tolerance: float) -> bool:
    """Whether a number with a point or an exponent is the one that is expected without a point."""
    if actual.lstrip(b"+-").isdigit() and expected.lstrip(b"+-").isdigit():
        return False  # 0011 is not 11 where the digits are the answer
    if abs(float(expected)) < _EXACT_FLOATS:
        return abs(float(actual) - float(expected)) <= tolerance
    whole, _, fraction = actual.partition(b".")
    return whole == expected and not fraction.strip(b"0")
