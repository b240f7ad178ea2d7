"""Our own comparison of what a program has printed."""

import math
import re
from typing import NamedTuple

from rewardbox_envs.python.settings import Unordered

NUMBER = re.compile(rb"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?>[eE][-+]?+\d++)?+")
_EXACT_FLOATS = 2**53  # from here on, a float cannot tell one integer from the next
_LINE = re.compile(rb"\S[^\n]*")


class WordRules(NamedTuple):
    """Compares word by word within lines, ignoring spacing and blank lines."""

    tolerance: float
    unordered: Unordered = False
    numbers_by_value: bool = False
    ignore_case: bool = False
    ignore_line_breaks: bool = False

    def accepts(self, printed: bytes, expected: bytes) -> bool:
        if self.ignore_case:
            printed, expected = printed.lower(), expected.lower()
        if self.ignore_line_breaks:
            printed, expected = printed.replace(b"\n", b" "), expected.replace(b"\n", b" ")
        if printed.rstrip() == expected.rstrip():
            return True
        wanted = list(filter(None, map(bytes.split, expected.split(b"\n"))))
        # The output may be huge, so no more of it is split than the expected text calls for.
        lines, widest = _LINE.finditer(printed), max(map(len, wanted), default=0)
        found = [
            line[0].split(None, widest if self.unordered else len(words))
            for words, line in zip(wanted, lines, strict=False)
        ]
        if len(found) != len(wanted) or next(lines, None):
            return False
        if self.unordered == "deep":
            for words in (*found, *wanted):
                words.sort(key=_word_order)
        if self.unordered:
            for rows in (found, wanted):
                rows.sort(key=lambda words: list(map(_word_order, words)))
        return all(
            ours == theirs or (len(ours) == len(theirs) and all(map(self._same, ours, theirs)))
            for ours, theirs in zip(found, wanted, strict=True)
        )

    def _same(self, actual: bytes, expected: bytes) -> bool:
        """Only a number that is expected with a decimal point has a relative tolerance."""
        if actual == expected:
            return True
        if not (NUMBER.fullmatch(expected) and NUMBER.fullmatch(actual)):
            return False
        if b"." not in expected:
            return self.numbers_by_value and _has_value(actual, expected, self.tolerance)
        wanted, tolerance = float(expected), self.tolerance
        close = math.isclose(float(actual), wanted, rel_tol=tolerance, abs_tol=tolerance)
        return close and math.isfinite(wanted)


def _word_order(word: bytes) -> tuple[float, bytes]:
    return float(word) if NUMBER.fullmatch(word) else math.inf, word


def _has_value(actual: bytes, expected: bytes, tolerance: float) -> bool:
    """Whether a number with a point or an exponent is the one that is expected without a point."""
    if actual.lstrip(b"+-").isdigit() and expected.lstrip(b"+-").isdigit():
        return False  # 0011 is not 11 where the digits are the answer
    if abs(float(expected)) < _EXACT_FLOATS:
        return abs(float(actual) - float(expected)) <= tolerance
    whole, _, fraction = actual.partition(b".")
    return whole == expected and not fraction.strip(b"0")
