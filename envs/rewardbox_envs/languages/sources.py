"""Finding a language's source in a reply. As for Python, the choice rests on the text alone."""

import re
from collections import deque
from collections.abc import Sequence

from rewardbox.authoring import Fence, Fragment, find_fences
from rewardbox_envs.languages.catalogue import find_name
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.tokens import COMMENT

_MAX_BLOCKS = 64
_RELATIVES = {"c": "cpp", "cpp": "c"}  # models mark either with the other's name
_PROSE = r"(?:[A-Z*]|\d\.|#++ [A-Z])[^\n;{}=]*+$"  # a sentence, or a heading
_LINE_OF_PROSE = re.compile(rf"^(?:{_PROSE}|[A-Z].*[.:]$)", re.M)
_LINE_OF_CODE = re.compile(
    rf"^(?!{_PROSE})"
    r"(?:[ \t]*+(?:#[ \t]?(?:include|define|pragma|if|endif)|package |import |use |/[/*])"
    r"|.*?[;{}][ \t]*+(?://|$)|[ \t]*+[\w.]++\(.*\)[ \t]*+$).*",
    re.M,
)
_WORD = re.compile("[a-z]{3}")
_LEAVES_OUT = re.compile(r"^[ \t]*+(?://|/\*)?[ \t]*+\.\.\.(?!\w)", re.M)


def find_source(text: str, language: Language, entry: str | None = None) -> str | None:
    """The last whole answer in a reply, or else the last piece of code in this language.

    Blocks with its name come first, then those that may be in it, and then unfenced text.

    Args:
        text: The reply, without its reasoning.
        language: What the answer must be written in.
        entry: A pattern that a whole answer matches. By default it is that of a program.
    """
    starts = re.compile(language.entry if entry is None else entry)
    fences = deque(find_fences(text), _MAX_BLOCKS)
    named = [fence for fence in fences if _is_named(fence, language)]
    possible = [fence for fence in fences if _may_be_in(fence, language)]
    # If the prompt has opened a block, the reply's first fence closes it.
    unfenced = _without_prose(text[: fences[0].start] if fences else text)
    groups = [_uncut(named), _uncut(possible), [unfenced] if unfenced else []]
    wholes = [block for group in groups for block in group[::-1] if _holds(starts, block)]
    if wholes:
        return next((block for block in wholes if not _LEAVES_OUT.search(block)), wholes[0])
    pieces = groups[0] or groups[1] or ([] if fences else groups[2])
    return Fragment(pieces[-1]) if pieces else None


def _is_named(fence: Fence, language: Language) -> bool:
    is_file = fence.language.endswith(language.source_suffixes)
    return is_file or find_name(fence.language) == language.name


def _may_be_in(fence: Fence, language: Language) -> bool:
    if fence.language.lower() not in ("", "code"):
        return _RELATIVES.get(find_name(fence.language) or "") == language.name
    # It is as often an example's input. With no `entry`, we cannot tell what the code looks like.
    return bool(_LINE_OF_CODE.search(fence.code) if language.entry else _WORD.search(fence.code))


def _uncut(fences: Sequence[Fence]) -> list[str]:
    """Their code, without a last one that the reply's end has cut short, if there is another."""
    blocks = [fence.code for fence in fences if fence.code.strip()]
    if blocks[1:] and not fences[-1].is_closed and blocks[-1].count("{") > blocks[-1].count("}"):
        blocks.pop()
    return blocks


def _without_prose(text: str) -> str:
    """From the first line of code to the last."""
    lines = _LINE_OF_CODE.finditer(text)
    if not (first := next(lines, None)):
        return ""
    last = deque(lines, 1) or [first]
    # The code may start earlier, as where a brace has a line of its own.
    prose = deque(_LINE_OF_PROSE.finditer(text, 0, first.start()), 1)
    return text[prose[0].end() if prose else 0 : last[0].end()].lstrip("\n") + "\n"


def _holds(pattern: re.Pattern[str], code: str) -> bool:
    return bool(pattern.search(re.sub(COMMENT, "", code)))
