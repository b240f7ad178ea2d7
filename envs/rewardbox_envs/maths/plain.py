"""Comparisons that need no algebra, and so no sandbox."""

import re
from fractions import Fraction

_DIGITS = r"\d{1,200}"
_DECIMAL = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})", re.ASCII)
_RATIO = re.compile(rf"(-?)(?:({_DIGITS})/|\\frac\{{({_DIGITS})\}}\{{)({_DIGITS})\}}?", re.ASCII)
_ONLY_LOOKS = re.compile(r"\\(?:left|right|displaystyle)\b|\\[!,;]|\{,\}|,\\!|(?<=\d) (?=\\)")
_IN_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_WORDS = re.compile(r"(?:\\(?:text|textbf|mathrm)\{)?([A-Za-z][A-Za-z ]+)\}?")
_CURRENCY = re.compile(r"^(?:\\\$|[€£])\s*")
_PERCENT = re.compile(r"\s?\\?%$")
_MARKED_UNIT = re.compile(
    r"(?:(?<=[\d})])|(?<=\\pi))"  # after a variable, words are no unit
    r"\s?(?:\\(?:text|mathrm|mbox)\{[A-Za-z ./]+\}(?:\^\{?[23]\}?)?|°|\^\{?\\circ\}?)$"
)
_BARE_UNIT = re.compile(r"(?<=\d) (?:[A-Za-z]{3}[A-Za-z ]*|cm|km|mm|kg|ft)$")
_CHANGES_THE_VALUE = re.compile(
    r"\b(?:or|and|not|dozen|hundred|thousand|\w+illion|[ei]|pi|[ap]\.?m)\b", re.I
)

# A decimal that is this close may be the label, rounded.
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
        return _compare_percentages(label, answer)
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


def without_unit(text: str) -> str:
    r"""math-verify's own rule would take the `t` of `2t` for a unit, and "or 17" too.

    >>> without_unit("18 dollars"), without_unit("5\\text{ cm}^2"), without_unit("2 million")
    ('18', '5', '2 million')
    """
    text = _CURRENCY.sub("", text)
    unit = _MARKED_UNIT.search(text) or _BARE_UNIT.search(text)
    if not unit or _CHANGES_THE_VALUE.search(unit[0]):
        return text
    return text[: unit.start()]


def _compare_percentages(label: str, answer: str) -> bool | None:
    """Beside a bare number, 25% stands for 25 and for 0.25."""
    share, bare = (label, answer) if _PERCENT.search(label) else (answer, label)
    percent, number = number_in(_PERCENT.sub("", share)), number_in(bare)
    return None if percent is None or number is None else number in (percent, percent / 100)


def _spelling(text: str) -> str:
    if words := _WORDS.fullmatch(text):
        return words[1].strip().casefold()
    if _IN_THOUSANDS.fullmatch(text):
        return text.replace(",", "")
    return _ONLY_LOOKS.sub("", text).replace("\\dfrac", "\\frac").replace("\\tfrac", "\\frac")
