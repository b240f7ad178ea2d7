"""Comparisons that need no algebra, and so no sandbox."""

import re
from fractions import Fraction

_DIGITS = r"\d{1,200}"
_DECIMAL = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})", re.ASCII)
_RATIO = re.compile(rf"(-?)(?:({_DIGITS})/|\\frac\{{({_DIGITS})\}}\{{)({_DIGITS})\}}?", re.ASCII)
_ONLY_LOOKS = re.compile(r"\\(?:left|right|displaystyle)\b|\\[!,;]|\{,\}|,\\!")
_WORDS = re.compile(r"(?:\\(?:text|textbf|mathrm)\{)?([A-Za-z][A-Za-z ]+)\}?")

# math-verify rounds decimals to six places, and so would pay 0 for 0.0000001.
_ROUNDING = Fraction(1, 10_000)


def compare(label: str, answer: str) -> bool | None:
    r"""Whether the two are equal, or `None` if only algebra can tell.

    >>> compare("\\dfrac{1}{2}", "0.5"), compare("42", "41"), compare("2x", "x + x")
    (True, False, None)
    """
    if _spelling(label) == _spelling(answer):
        return True
    wanted, given = number_in(label), number_in(answer)
    if wanted is None or given is None:
        return None
    may_be_rounded = "." in label + answer and abs(wanted - given) <= _ROUNDING * abs(wanted)
    return None if may_be_rounded and wanted != given else wanted == given


def number_in(text: str) -> Fraction | None:
    """The value of an integer, a decimal, or a fraction of integers."""
    text = _spelling(text)
    if _DECIMAL.fullmatch(text):
        return Fraction(text)
    if (ratio := _RATIO.fullmatch(text)) and int(ratio[4]):
        return Fraction(int(ratio[1] + (ratio[2] or ratio[3])), int(ratio[4]))
    return None


def _spelling(text: str) -> str:
    if words := _WORDS.fullmatch(text):
        return words[1].strip().casefold()
    return _ONLY_LOOKS.sub("", text).replace("\\dfrac", "\\frac").replace("\\tfrac", "\\frac")
