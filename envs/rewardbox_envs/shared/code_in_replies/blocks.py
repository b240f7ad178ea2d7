"""Finding the code in a reply.

The choice rests on the text alone: trying blocks until one passed would pay for guessing.
"""

import re
from collections import deque
from collections.abc import Container, Iterator

from rewardbox.authoring import PYTHON_LITERAL, Fence, Fragment, find_fences
from rewardbox_envs.shared.code_in_replies.choice import Choice
from rewardbox_envs.shared.code_in_replies.snippets import Snippet
from rewardbox_envs.shared.code_in_replies.unfenced import holds_code, runs_of_code, starts_as_code

_FIRST_INDENT = re.compile(r"^([ \t]*+)[^\s#]", re.M)
_DOES_SOMETHING = re.compile(r"def |class |print|stdout")
_MAX_BLOCKS = 64

PYTHONS, SHELLS = {"python", "python3", "py"}, {"bash", "sh", "shell"}


def find_code(text: str, entry_point: str, *, continues: bool) -> str | None:
    """The code that a reply offers as its answer: its last whole one, with the names that it needs.

    Args:
        text: The reply, without its reasoning.
        entry_point: The name that the answer must define, or "" for a program.
        continues: Whether the task has starter code, which an indented reply goes on with.
    """
    unfenced, fences = _split(text)
    snippets = list(_unfenced(unfenced, entry_point, continues, ends_reply=not fences))
    for fence in fences:
        if fence.may_be_python and (fence.language or holds_code(fence.code)):
            is_body = continues and not Snippet(fence.code).defines(entry_point)
            code = fence.code if is_body else _at_the_margin(fence.code, fence.indent)
            snippets.append(Snippet(code, may_be_cut=not fence.is_closed))
    snippets = [snippet for snippet in snippets if snippet.code.strip()][-_MAX_BLOCKS:]
    if not snippets:
        return None
    code, is_whole = Choice(snippets, entry_point, continues).best()
    return code if is_whole else Fragment(code)


def last_block(
    text: str, languages: Container[str], among: Container[str] = PYTHONS | SHELLS
) -> str | None:
    """The last block of those `among` some languages, if it is in one of these."""
    marked = [fence for fence in _split(text)[1] if fence.language.lower() in among]
    if marked and marked[-1].language.lower() in languages:
        return _at_the_margin(marked[-1].code, marked[-1].indent)
    return None


def _split(text: str) -> tuple[str, list[Fence]]:
    """The text that may be code without a fence, and the fenced blocks."""
    fences = find_fences(text)
    first = next(fences, None)
    if first is None:
        return text, []
    last = [first, *deque(fences, _MAX_BLOCKS)]
    if not starts_as_code(text):  # prose that merely mentions code gives way to the blocks
        return "", last
    # After code, a fence that pairs with no other closes one that the prompt has opened.
    if not first.language and not all(fence.is_closed for fence in last):
        rest = text[first.start :].partition("\n")[2]
        last = list(deque(find_fences(rest), _MAX_BLOCKS))
    return text[: first.start], last


def _unfenced(text: str, entry_point: str, continues: bool, ends_reply: bool) -> Iterator[Snippet]:
    if continues and text.lstrip("\n").startswith(("  ", "\t")):
        yield Snippet(text)
    elif continues and not Snippet(text).defines(entry_point):
        if holds_code(text):  # it is a body, so there is no telling its prose
            yield Snippet(text.lstrip(" "))
    else:
        for number, run in enumerate(runs_of_code(text)):
            # Prose is full of formulas that look like assignments.
            if not number or _DOES_SOMETHING.search(run):
                # A tokenizer often leaves one space before the first word.
                code = run if run.startswith("  ") else run.removeprefix(" ")
                code = _at_the_margin(code, 0)
                yield Snippet(code, may_be_cut=ends_reply and text.endswith(run))


def _at_the_margin(code: str, fence_indent: int) -> str:
    """The code without the indentation of the whole. Its strings lose only that of the fence."""
    first = _FIRST_INDENT.search(code)
    indent = first[1] if first else ""
    if margin := indent[:fence_indent]:
        code = f"\n{code}".replace(f"\n{margin}", "\n")[1:]
    if rest := indent[fence_indent:]:
        pattern = re.compile(f"({PYTHON_LITERAL.pattern})|^{rest}", re.M)
        code = pattern.sub(lambda found: found[1] or "", code)
    return code.removesuffix("\n") + "\n"
