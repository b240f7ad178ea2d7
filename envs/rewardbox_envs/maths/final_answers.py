"""Finding what a reply gives as its final answer."""

import re

from rewardbox_envs.maths.plain import number_in

_BOX_OR_BRACE = re.compile(r"\\(?:boxed|fbox)\s*+\{|\\.|[{}]", re.DOTALL)
_TAGGED = re.compile(r"<answer>((?>[^<]|<(?!/?answer>))*+)</answer>", re.IGNORECASE)
_AFTER_HASHES = re.compile(r"(?<!#)####(?!#)(.*)")
_AFTER_WORD = re.compile(
    r"\banswer\*{0,2}:\*{0,2}\s*+(?:the (?:final )?answer is)?(.*)", re.IGNORECASE
)
_NEXT_SENTENCE = re.compile(r"\. [A-Z].*")
_MATHS_MODE = re.compile(r"(?<!\\)\$|(?<!\\)\\[()\[\]]")
_THOUSANDS_GAP = re.compile(r"(?<=\d)\\,(?=\d{3})")
_BLANK = re.compile(r"(?<!\\)\\(?:[ ,;]|q?quad\b|phantom\{[^{}]*+\})|~")


def final_answers(text: str) -> list[str]:
    r"""The different answers in a text, in the most explicit form that it uses.

    A less explicit form often holds a sentence, so it adds only what is plainly a number.

    >>> final_answers("**Answer:** it is $\\boxed{\\frac{1}{2}}$.\n#### 3")
    ['\\frac{1}{2}', '3']
    """
    # Looking for a mark is far quicker than a pattern that finds nothing.
    lowered = text.lower()
    tagged = _TAGGED.findall(text) if "<answer>" in lowered else []
    announced = _announced(text) if "answer:" in lowered or "answer*" in lowered else []
    hashed = _after_hashes(text) if "####" in text else []
    answers: list[str] = []
    for form in (boxes(text), tagged, announced, hashed):
        given = [answer for answer in map(bare, form) if answer]
        numbers = [answer for answer in given if number_in(answer) is not None]
        answers += numbers if answers else given
    return list(dict.fromkeys(answers))


def boxes(text: str) -> list[str]:
    """What each closed box holds. Of boxes within one another, only the innermost count."""
    first = min((at for name in ("\\boxed", "\\fbox") if (at := text.find(name)) >= 0), default=-1)
    if first < 0:
        return []
    found: list[str] = []
    start, depth = 0, 0
    for token in _BOX_OR_BRACE.finditer(text, first):
        if len(token[0]) > 2:
            start, depth = token.end(), 1
        elif depth and token[0] in "{}":
            depth += 1 if token[0] == "{" else -1
            if not depth:
                found.append(text[start : token.start()])
    return found


def bare(answer: str) -> str:
    r"""An answer on one line, without emphasis, blanks, the marks of maths mode or a full stop.

    >>> bare(" **$x + 1$**. ")
    'x + 1'
    """
    spaced = _BLANK.sub(" ", _THOUSANDS_GAP.sub("", _MATHS_MODE.sub("", answer)))
    words = " ".join(spaced.split())
    return words.lstrip("*` ").rstrip("`. ").removesuffix("**").rstrip(". ")


def _announced(text: str) -> list[str]:
    lines = _AFTER_WORD.findall(_MATHS_MODE.sub("", text))
    return [_NEXT_SENTENCE.sub("", line) for line in lines]


def _after_hashes(text: str) -> list[str]:
    """Anywhere but on the last line, hashes before words are a heading."""
    last_line = text.rstrip().rpartition("\n")[2]
    return [
        found
        for found in _AFTER_HASHES.findall(text)
        if number_in(bare(found)) is not None or last_line.endswith(found.rstrip())
    ]
