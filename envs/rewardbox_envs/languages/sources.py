"""Finding a language's source in a reply. As for Python, the choice rests on the text alone."""

import re
from collections import deque

from rewardbox.authoring import Fence, Fragment, find_fences
from rewardbox_envs.languages.catalogue import find_name
from rewardbox_envs.languages.language import Language

_MAX_BLOCKS = 64
_RELATIVES = {"c": "cpp", "cpp": "c"}  # models mark either with the other's name
_LOOKS_LIKE_CODE = re.compile(r"[;{}][ \t]*+$|^[ \t]*+[\w.]++\(.*\)[ \t]*+$", re.M)
_STARTS_AS_PROSE = re.compile(r"\s*+[A-Z][a-z']*+[ ,!.:][^\n;{}=]*+(?:\n|\Z)")


def find_source(text: str, language: Language, entry: str | None = None) -> str | None:
    """The last block in this language that is a whole answer, or else the last in it at all.

    Args:
        text: The reply, without its reasoning.
        language: What the answer must be written in.
        entry: A pattern that a whole answer matches. By default it is that of a program.
    """
    whole = re.compile(language.entry if entry is None else entry)
    fences = deque(find_fences(text), _MAX_BLOCKS)
    if not fences:
        is_code = _LOOKS_LIKE_CODE.search(text) and not _STARTS_AS_PROSE.match(text)
        blocks = [text] if is_code else []
    else:
        blocks = [fence.code for fence in fences if _is_in(fence, language)]
        # A block with no name is as often an example's input, so it must look like code.
        blocks = blocks or [
            fence.code
            for fence in fences
            if fence.language.lower() in ("", "code") and _LOOKS_LIKE_CODE.search(fence.code)
        ]
        if fences[-1].code in blocks[1:] and not fences[-1].is_closed and _is_cut(blocks[-1]):
            blocks.pop()
    blocks = [block for block in blocks if block.strip()]
    if best := next((block for block in reversed(blocks) if whole.search(block)), None):
        return best
    return Fragment(blocks[-1]) if blocks else None


def _is_in(fence: Fence, language: Language) -> bool:
    name = find_name(fence.language)
    is_file = fence.language.endswith(language.source_suffixes)
    return is_file or language.name in (name, _RELATIVES.get(name or ""))


def _is_cut(code: str) -> bool:
    return code.count("{") > code.count("}")
