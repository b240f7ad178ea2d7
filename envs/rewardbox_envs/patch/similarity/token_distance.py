"""How many tokens apart two texts are, in any language."""

import re
from collections.abc import Sequence
from itertools import chain

from rewardbox_envs.patch.budget import Budget

TO_TOKENISE_A_CHARACTER = 120

# A distance is sought within a band, which is widened until it fits.
_NARROWEST_BAND = 256
_TOKEN = re.compile(r"^[ \t]*+(?=\S)|\w+|\S", re.M)
_STRING = re.compile(
    r"""(?<!\w)[rbfuRBFU]{0,2}+(?:"(?>[^"\\\n]|\\.){0,500}+"|'(?>[^'\\\n]|\\.){0,500}+')"""
)
_TOKEN_IN_A_STRING = re.compile(r"[ \t]*+(?:\w+|\S)")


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


def same_tokens(first: str, second: str) -> bool:
    same_marks = "".join(first.split()) == "".join(second.split())
    return same_marks and tokens_of(first) == tokens_of(second)


def tokenised(texts: list[str]) -> list[tuple[int, ...]]:
    """The tokens of each text, as numbers."""
    found = [tokens_of(text) for text in texts]
    numbers = {token: n for n, token in enumerate(dict.fromkeys(chain.from_iterable(found)))}
    return [tuple(map(numbers.__getitem__, tokens)) for tokens in found]


def distance(a: Sequence[int], b: Sequence[int], budget: Budget) -> int | None:
    """The insertions and deletions from one to the other, or `None` if the budget runs out."""
    from rapidfuzz.distance import Indel  # slow to import, and not every metric needs it

    band = _NARROWEST_BAND + abs(len(a) - len(b))
    while budget.allows(max(len(a), len(b)) * (150 + min(band, len(a), len(b)) // 10)):
        if (found := Indel.distance(a, b, score_cutoff=band)) <= band:
            return found
        band *= 8
    return None
