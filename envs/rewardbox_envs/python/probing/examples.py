"""The inputs and expected values that can be read from a task without running it."""

import ast
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from rewardbox_envs.shared import syntax

UNKNOWN = Ellipsis

_LONGEST_SHOWN = 500
_LONGEST_CONSTANT = 10_000


class Example(NamedTuple):
    """For a program, `args` holds its input and `expected` is its output."""

    args: tuple[Any, ...]
    expected: Any


def spelt(value: object) -> str:
    """As Python, or as nothing if it holds an integer too long to print."""
    try:
        return repr(value)
    except ValueError:
        return ""


def commonest(values: Iterable[object]) -> list[str]:
    """The commonest known value as Python, if any is short enough."""
    texts = (spelt(value) for value in values if value is not UNKNOWN)
    counts = Counter(text for text in texts if 0 < len(text) <= _LONGEST_CONSTANT)
    return [text for text, _ in counts.most_common(1)]


def shown_in(prompt: str, examples: list[Example]) -> list[Example]:
    """Those whose arguments the prompt gives, with the expected value soon after."""
    words = f" {_words(prompt)} "

    def is_shown(example: Example) -> bool:
        values = [*example.args, example.expected]
        texts = [value if isinstance(value, str) else spelt(value) for value in values]
        if example.expected is UNKNOWN or sum(map(len, texts)) > _LONGEST_SHOWN:
            return False
        parts = [f" {_words(text)}".rstrip() for text in texts]
        a_few_words = r"(?: \S++){0,3}?"
        return all(part in words for part in parts) and bool(
            re.search(a_few_words.join(map(re.escape, parts[:6])) + " ", words)
        )

    return [*filter(is_shown, examples)]


def _words(text: str) -> str:
    return " ".join(re.findall(r"-?\w+(?:\.\d+)?|[^\w\s,'\"`()\[\]=>#*:-]", text.lower()))


def value_of(expression: str) -> Any:
    """The value that some text spells out, or `UNKNOWN`."""
    match syntax.parse_leniently(expression):
        case [ast.Expr(value=value)]:
            return literal(value)
    return UNKNOWN


def literal(node: ast.expr) -> Any:
    """The value that a node spells out, or `UNKNOWN`."""
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, MemoryError, RecursionError):
        return UNKNOWN
