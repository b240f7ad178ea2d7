"""Dropping a reply's reasoning and end tokens. Every entry point finds its answer through here.

A completion is hostile, so every pattern is linear in its length, and nothing parses it as code.
"""

import re
from collections import deque
from collections.abc import Callable
from itertools import islice

from rewardbox.environment import Environment
from rewardbox.records import Completion
from rewardbox.replies.messages import MAX_COMPLETION_CHARACTERS, completion_text

Extractor = Callable[[str, Environment], str | None]
"""Takes the text of a completion and its task. Returns the answer, or `None` if it has none."""

_THOUGHT = r"(?:think|thinking|thought|reasoning)"
_REASONING_OPENS = re.compile(rf"^[ \t]*(?:<{_THOUGHT}>|\[THINK\]|<\|channel\|>analysis)", re.M)
_REASONING_CLOSES = re.compile(rf"</{_THOUGHT}>|\[/THINK\]|<\|channel\|>final<\|message\|>")
_END_TOKEN = re.compile(
    r"<\|(?:im_end|endoftext|eot_id|eom_id|end_of_text|end|return|EOT)\|>"
    r"|<\uff5cend\u2581of\u2581sentence\uff5c>|<end_of_turn>|</s>|<eos>"
)
# Every model family has end tokens of its own, but they come in few shapes.
_TRAILING_TOKENS = re.compile(r"(?:(?:<\|?\w++\|>|<\w++:\w++>|\[\|\w++\|\])\s*+)++\Z")
_ANSWER_OPENS = re.compile(r"<(?:answer|solution)>|^<code>$|\[PYTHON\]", re.M)
_ANSWER_CLOSES = re.compile(r"</(?:answer|solution|code)>|\[/PYTHON\]")
_END_OF_A_TAG = re.compile(r"[>\]](?<=[\w|\uff5c].)")  # far quicker to seek than the tags above
_LONGEST_STRING_LITERAL = 200
_MAX_QUOTED = 500


def extract_answer(text: str, env: Environment) -> str | None:
    """The default extractor: drop reasoning and end tokens, then let the task find its answer.

    >>> from rewardbox import load_environment
    >>> extract_answer("<think>Hm.</think>```py\\nx = 1\\n```", load_environment("coin_change"))
    'x = 1\\n'
    """
    return answer_of(text, env.extract)


def answer_of(completion: Completion, extract: Callable[[str], str | None]) -> str | None:
    """The answer in a completion, where there is no task. `extract` stands for a task's method."""
    text = completion_text(completion)
    if len(text) > MAX_COMPLETION_CHARACTERS:
        return None
    text = text.replace("\r\n", "\n").removeprefix("\ufeff")
    if not _END_OF_A_TAG.search(text):
        return extract(text)
    closes = _marker(_REASONING_CLOSES, text, last=True)
    if closes is None:
        return _answer_in(text, extract)
    if answer := _answer_in(text[closes.end() :].lstrip(" "), extract):
        return answer
    # The answer may come first, with a section of reasoning after it.
    opens = _marker(_REASONING_OPENS, text[: closes.start()], last=True)
    before = text[: opens.start()] if opens else ""
    earlier = _marker(_REASONING_CLOSES, before, last=True)
    return _answer_in(before[earlier.end() :] if earlier else before, extract)


def _answer_in(text: str, extract: Callable[[str], str | None]) -> str | None:
    if opens := _REASONING_OPENS.search(text):
        text = text[: opens.start()]
    if end := _marker(_END_TOKEN, text):
        text = text[: end.start()]
    if end := _TRAILING_TOKENS.search(text, max(len(text) - _LONGEST_STRING_LITERAL, 0)):
        text = text[: end.start()]
    if opens := _marker(_ANSWER_OPENS, text, last=True):
        tagged = text[opens.end() :].lstrip(" ")
        closes = _marker(_ANSWER_CLOSES, tagged)
        if answer := extract(tagged[: closes.start()] if closes else tagged):
            return answer
    return extract(text)


def _marker(pattern: re.Pattern[str], text: str, *, last: bool = False) -> re.Match[str] | None:
    """A match that is markup. Code that handles such tags has them in string literals."""
    found = pattern.finditer(text)
    matches = reversed(deque(found, _MAX_QUOTED)) if last else islice(found, _MAX_QUOTED)
    return next((match for match in matches if not _is_quoted(text, match)), None)


def _is_quoted(text: str, match: re.Match[str]) -> bool:
    start, end = match.span()
    before = text[max(start - _LONGEST_STRING_LITERAL, 0) : start].rpartition("\n")[2]
    after = text[end : end + _LONGEST_STRING_LITERAL].partition("\n")[0]
    if match.re is _END_TOKEN and "# " in before and text[end : end + 1] not in ("", "<"):
        return True  # in a comment
    # An apostrophe within a word opens no string, but one after a prefix such as `r` does.
    opened = re.sub(r"(?<=[^\Wrbf])'(?=[a-z])", "", before)
    return any(opened.count(quote) % 2 and quote in after for quote in "\"'")
