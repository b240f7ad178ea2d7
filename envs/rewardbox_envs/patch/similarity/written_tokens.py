"""The tokens that a change writes, and how like another change's they are."""

import math
import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity.matching import hunks
from rewardbox_envs.patch.similarity.python_files import without_comments

TO_TOKENISE_A_CHARACTER = 120

Item = TypeVar("Item", bound=Hashable)

_TOKEN = re.compile(r"^[ \t]*+(?=\S)|\w+|\S", re.M)
_STRING = re.compile(
    r"""(?<!\w)[rbfuRBFU]{0,2}+(?:"(?>[^"\\\n]|\\.){0,500}+"|'(?>[^'\\\n]|\\.){0,500}+')"""
)
_TOKEN_IN_A_STRING = re.compile(r"[ \t]*+(?:\w+|\S)")
_WORD = re.compile(r"[^\W_]")
_TO_UNCOMMENT_A_CHARACTER = 30
_SHARE_WITHOUT_THE_WORDS = 0.25  # many a right fix is in other words than the real one


class Written(NamedTuple):
    """What a change writes.

    Attributes:
        in_lines: The tokens of its new and changed lines, each with its file.
        new_words: The words among them that the lines did not have there before.
        changes_code: Whether it adds or removes any token.
    """

    in_lines: Counter[tuple[str, str]]
    new_words: Counter[str]
    changes_code: bool


def tokens_of(text: str) -> list[str]:
    """Words, single marks and each line's indentation. In a string, spacing is part of each."""
    found: list[str] = []
    position = 0
    for string in _STRING.finditer(text):
        # Up to the string's first character, so that indentation before it is seen as such.
        found += _TOKEN.findall(text, position, string.start() + 1)[:-1]
        found += _TOKEN_IN_A_STRING.findall(string[0])
        position = string.end()
    return found + _TOKEN.findall(text, position)


def written(
    files: Iterable[tuple[str, str, str]], uncommented: Container[str], budget: Budget
) -> Written:
    """From each file's path and its texts before and after. Some are read without comments."""
    in_lines, new_words, changes_code = Counter[tuple[str, str]](), Counter[str](), False
    for path, before, after in files:
        if before == after:
            continue
        if path in uncommented:
            budget.spend(_TO_UNCOMMENT_A_CHARACTER * (len(before) + len(after)))
            before, after = without_comments(before), without_comments(after)
        for old, new in _changed_tokens(before, after, budget):
            changes_code = True
            in_lines.update((path, token) for token in new if token.strip())
            new_words.update(filter(_WORD.search, _inserted(old, new, budget)))
    return Written(in_lines, new_words, changes_code)


def likeness(ours: Written, theirs: Written) -> float:
    """From 0 to 1. It is 0 if the lines that they write have no token in common."""
    if not ours.changes_code:
        return 0.0
    words = _overlap(ours.new_words, theirs.new_words)
    for_words = _SHARE_WITHOUT_THE_WORDS + (1 - _SHARE_WITHOUT_THE_WORDS) * words
    return math.sqrt(_overlap(ours.in_lines, theirs.in_lines)) * for_words


def _overlap(a: Counter[Item], b: Counter[Item]) -> float:
    return 2 * (a & b).total() / (a.total() + b.total()) if a or b else 1.0


def _changed_tokens(
    before: str, after: str, budget: Budget
) -> Iterator[tuple[list[str], list[str]]]:
    """The tokens before and after, of each run of lines in which they differ."""
    old, new = ([*filter(None, map(str.rstrip, text.split("\n")))] for text in (before, after))
    for hunk in hunks(old, new, 0, budget):
        texts = "\n".join(old[hunk[0][1] : hunk[-1][2]]), "\n".join(new[hunk[0][3] : hunk[-1][4]])
        if not budget.allows(TO_TOKENISE_A_CHARACTER * sum(map(len, texts))):
            return
        removed, added = map(tokens_of, texts)
        if removed != added:
            yield removed, added


def _inserted(old: list[str], new: list[str], budget: Budget) -> Iterable[str]:
    from rapidfuzz.distance import Indel  # slow to import, and only some metrics need it

    if not budget.allows(len(old) * len(new)):  # it takes a bit of memory for each pair
        return (Counter(new) - Counter(old)).elements()  # the same, but for what has only moved
    return [new[edit.dest_pos] for edit in Indel.editops(old, new) if edit.tag == "insert"]
