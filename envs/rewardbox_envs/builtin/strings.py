"""Text."""

import random

from rewardbox_envs.builtin.definition import Arguments, letters, shuffled, task


def _spoil_half(rng: random.Random, text: str, alphabet: str) -> str:
    """Half of the time, change one character."""
    at = rng.randrange(len(text))
    other = rng.choice(alphabet.replace(text[at], ""))
    return text if rng.random() < 0.5 else text[:at] + other + text[at + 1 :]


def _near_anagrams(rng: random.Random, length: int) -> Arguments:
    """Those that differ have the same length, the same letters and the same sum of them."""
    text = letters(rng, length, "abcd") + "abcd"
    return shuffled(rng, text + "ad"), shuffled(rng, text + rng.choice(["ad", "bc"]))


@task(
    "anagram_check",
    usual=lambda rng: _near_anagrams(rng, rng.randint(4, 15)),
    large=lambda rng: _near_anagrams(rng, 20_000),
    edges={
        "empty": ("", ""),
        "lengths": ("ab", "aab"),
        "counts": ("aab", "abb"),
        "same": ("a", "a"),
    },
)
def is_anagram(s: str, t: str) -> bool:
    """Both texts hold only lower-case letters. Return whether each letter occurs as often in one
    as in the other."""
    return sorted(s) == sorted(t)


@task(
    "group_anagrams",
    usual=lambda rng: (
        [letters(rng, rng.randint(2, 3), "abc") for _ in range(rng.randint(4, 12))],
    ),
    large=lambda rng: ([letters(rng, 5) for _ in range(1500)],),
    edges={"empty": ([],), "blank": (["", "a", ""],), "counts": (["abb", "aab", "bab"],)},
)
def group_anagrams(strs: list[str]) -> list[list[str]]:
    """Group the words that are rearrangements of each other, keeping repeats. Return the groups,
    each in alphabetical order, ordered by their first words."""
    groups: dict[str, list[str]] = {}
    for word in sorted(strs):
        groups.setdefault("".join(sorted(word)), []).append(word)
    return list(groups.values())


def _near_palindrome(rng: random.Random, half: int) -> Arguments:
    start = letters(rng, half, "abc123")
    text = _spoil_half(rng, start + start[::-1], "abc123")
    return (
        "".join(rng.choice([c, c.upper()]) + rng.choice(["", "", " ", ",", "_"]) for c in text),
    )


@task(
    "palindrome_check",
    usual=lambda rng: _near_palindrome(rng, rng.randint(2, 8)),
    large=lambda rng: _near_palindrome(rng, 3000),
    edges={
        "empty": ("",),
        "only_marks": ("?!",),
        "digit": ("0a",),
        "odd": ("Ab-a",),
        "two": ("ab",),
    },
)
def is_palindrome(s: str) -> bool:
    """Return whether the letters and digits of `s` read the same in both directions. Ignore letter
    case and every other character."""
    kept = [character for character in s.lower() if character.isalnum()]
    return kept == kept[::-1]


@task(
    "reverse_string",
    usual=lambda rng: (letters(rng, rng.randint(3, 25), "abcXYZ 12!"),),
    large=lambda rng: (letters(rng, 20_000),),
    edges={"empty": ("",), "one": ("q",), "spaces": (" a  ",), "accents": ("añø",)},
)
def reverse_string(s: str) -> str:
    """Return the characters of `s` from last to first."""
    return s[::-1]


def _numeral(number: int) -> Arguments:
    shapes = ["", "a", "aa", "aaa", "ab", "b", "ba", "baa", "baaa", "ac"]
    places = zip(f"{number:04}", ["M--", "CDM", "XLC", "IVX"], strict=True)
    return ("".join(shapes[int(d)].translate(str.maketrans("abc", signs)) for d, signs in places),)


@task(
    "roman_to_integer",
    usual=lambda rng: _numeral(rng.randint(1, 2999)),
    large=lambda rng: _numeral(rng.randint(3000, 3999)),
    edges={"least": ("I",), "four": ("IV",), "subtractions": ("CDXLIX",), "most": ("MMMCMXCIX",)},
)
def roman_to_int(s: str) -> int:
    """Return the value of a well-formed Roman numeral in capitals, from 1 to 3999."""
    worth = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
    values = [worth[sign] for sign in s]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))


@task(
    "string_manipulation",
    usual=lambda rng: (letters(rng, rng.randint(8, 40), "abcdE1,  "),),
    large=lambda rng: (letters(rng, 20_000, "abcdefg  "),),
    edges={"empty": ("",), "only_spaces": ("   ",), "padded": ("  ab  cd ",), "one_word": ("abc",)},
)
def transform(s: str) -> str:
    """Reverse each word of `s`, leaving the words in their order and every space where it is. A
    word is a run of characters other than the space."""
    return " ".join(word[::-1] for word in s.split(" "))


def _near_balanced(rng: random.Random, pairs: int) -> Arguments:
    text = ""
    for _ in range(pairs):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["()", "[]", "{}"]) + text[at:]
    if rng.random() < 0.6:  # the counts stay right
        at = rng.choice([n for n, bracket in enumerate(text) if bracket in ")]}"])
        text = text[: at - 1] + text[at] + text[at - 1] + text[at + 1 :]
    return (text,)


@task(
    "valid_parentheses",
    usual=lambda rng: _near_balanced(rng, rng.randint(2, 10)),
    large=lambda rng: _near_balanced(rng, 3000),
    edges={
        "empty": ("",),
        "crossed": ("[(])",),
        "mixed": ("(]",),
        "backwards": (")(",),
        "open": ("((",),
        "deep": ("{[()]}",),
    },
)
def is_valid(s: str) -> bool:
    """`s` holds only the characters `()[]{}`. Return whether they pair up, each opening bracket
    with a later closing one of its kind, so that no two pairs cross."""
    awaited = []
    for bracket in s:
        if bracket in "([{":
            awaited.append(")]}"["([{".index(bracket)])
        elif not awaited or awaited.pop() != bracket:
            return False
    return not awaited
