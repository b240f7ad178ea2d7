"""Telling code from prose in text that has no fences."""

import itertools
import keyword
import re
from collections.abc import Iterator

from rewardbox.authoring import PYTHON_LITERAL

_STATEMENT = (
    r"[ \t]*+(?:(?:async )?def \w++ ?[(\[]|class \w++ ?[(:\[]|import [\w.]++(?:$|[,;]| as | ++#)"
    r"|from [\w.]++ import |return\b|yield\b|@\w|(?:for|while|if|with|try)\b[^\n]*:"
    r"|[\w.]++\(|(?!\w++ ++\w)[\[(*\w][\w.,:*()\[\] ]{0,80}+[-+/|&]?=(?!=))"
)
_STARTS_A_STATEMENT = re.compile(_STATEMENT, re.M)
_NEXT_STATEMENT = re.compile(rf"\n(?={_STATEMENT})", re.M)  # far quicker to seek than `^`
_LOGICAL_LINE = re.compile(rf"""(?>[^\n"'#\\]++|{PYTHON_LITERAL.pattern}|.)*+\n?""")
_MARKDOWN = re.compile(r"\*\*\w|[-*] \w|\d++\. \D|>>> |[A-Z][a-z]++[.!:]$|</?\w++>$", re.M)
_LEADING_WORDS = re.compile(r"(?:[A-Za-z']++[,:]? ++){1,6}`?[A-Za-z]++(?!['\"])")
_KEYWORDS = {*keyword.kwlist, *keyword.softkwlist}


def starts_as_code(text: str) -> bool:
    first = text.lstrip("\n")
    return first.startswith("  ") or bool(_STARTS_A_STATEMENT.match(first))


def holds_code(text: str) -> bool:
    return _next_statement(text, 0) is not None


def runs_of_code(text: str) -> Iterator[str]:
    """Each stretch that starts with a statement, and goes on up to a line of prose."""
    end = 0
    while (start := _next_statement(text, end)) is not None:
        if not end and not any(_is_prose(line.lstrip()) for line in text[:start].split("\n")):
            start = 0
        end = start
        while end < len(text):
            line = _LOGICAL_LINE.match(text, end)
            assert line
            if end > start and _is_prose(line[0]):
                break
            end = line.end()
        yield text[start:end]


def _next_statement(text: str, line_start: int) -> int | None:
    if _STARTS_A_STATEMENT.match(text, line_start):
        return line_start
    line_end = _NEXT_STATEMENT.search(text, line_start)
    return line_end.end() if line_end else None


def _is_prose(line: str) -> bool:
    """Two names in a row, for one, are never Python."""
    leading = _LEADING_WORDS.match(line)
    words = [word.rstrip(",:") for word in leading[0].split()] if leading else []
    two_names = any(_KEYWORDS.isdisjoint(pair) for pair in itertools.pairwise(words))
    if two_names and words[0] not in _KEYWORDS:
        return not _STARTS_A_STATEMENT.match(line)
    return bool(_MARKDOWN.match(line))
