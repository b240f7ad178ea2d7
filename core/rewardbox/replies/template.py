"""The one place that settles whether a reply starts in reasoning.

Some chat templates end the prompt with `<think>`, so a reply that is cut off has no mark at all.
Each completion is read once, where it comes in, and gets that mark back. The user's switch decides,
or else the prompt, or else the model's other replies.
"""

import functools
import logging
import random
import threading
from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from cachetools import LRUCache

from rewardbox.once import PerProcess
from rewardbox.records import Completion
from rewardbox.replies import marks
from rewardbox.replies.fences import Layout
from rewardbox.replies.messages import Message, Reply, message_text
from rewardbox.replies.reasoning import first_reasoning_mark

logger = logging.getLogger(__name__)

SWITCH = "starts_in_reasoning"

_OPENING = "<think>"
_END_OF_A_PROMPT = 2000
_REASONING = ("reasoning_content", "reasoning", "thinking", "reasoning_text")

# A reply with no mark has no vote, since early in a run most replies may be cut off.
_VOTES = {"thought": 1, "thinks": -1, None: 0}
_REPLIES_REMEMBERED, _VOTERS_IN_A_CALL, _VOTING_CHARACTERS = 256, 64, 500_000
_REPLIES_BETWEEN_COUNTS = 8
# The second is lower, so that a stretch of hard tasks does not get its drafts paid.
_SHARE_TO_SETTLE, _SHARE_TO_STAY = 1 / 4, 1 / 16
_MODELS_REMEMBERED = 1024

_lock = PerProcess(threading.Lock)  # one for all templates, since a reward must be picklable


class Template:
    """What is known of one model's chat template. It learns from the replies that it reads.

    >>> Template().read("Hm.", prompt="<|im_start|>assistant\\n<think>\\n")[0].whole
    '<think>Hm.'
    >>> Template().read_all(["So.</think>1", "So.</think>2", "Hm."])[2][0].whole
    '<think>Hm.'
    """

    def __init__(self, switch: bool | None = None) -> None:
        # Text such as "false" would count as true, and give every reply 0.
        if not isinstance(switch, bool | None):
            raise TypeError(f"{SWITCH} must be True or False, not {switch!r}")
        self.switch = switch
        self._votes: deque[int] = deque(maxlen=_REPLIES_REMEMBERED)
        self._replies_show_it, self._uncounted = False, 0

    def afresh(self, switch: bool | None = None) -> "Template":
        """One that has read no replies. `switch` overrules this one's."""
        return Template(self.switch if switch is None else switch)

    def read(self, completion: Completion | Reply, prompt: object = None) -> Reply:
        return self.read_all([completion], [prompt])[0]

    def read_all(
        self, completions: Sequence[Completion | Reply], prompts: Sequence[object] | None = None
    ) -> list[Reply]:
        """The assistant's messages that have text. A reply that has been read stays as it is."""
        shown = [self.switch] * len(completions)
        if self.switch is None and prompts is not None:
            shown = [*map(_shown_by, prompts)]
        pairs = [*zip(completions, shown, strict=True)]
        unsettled = [each for each, opens in pairs if opens is None and not isinstance(each, Reply)]
        learnt = self._learn_from(unsettled)
        return [_made_whole(each, learnt if opens is None else opens) for each, opens in pairs]

    def _learn_from(self, completions: Sequence[Completion]) -> bool:
        """Whether enough of the recent replies close a reasoning that they never opened."""
        self._uncounted += len(completions)
        # Counting reads a reply twice, which a trainer that sends them singly would notice.
        is_full = len(self._votes) == _REPLIES_REMEMBERED
        if not completions or (is_full and self._uncounted < _REPLIES_BETWEEN_COUNTS):
            return self._replies_show_it
        self._uncounted = 0
        if len(completions) > _VOTERS_IN_A_CALL:
            completions = random.Random(0).sample(completions, _VOTERS_IN_A_CALL)
        firsts = [_made_whole(each, opens=True)[0] for each in completions]
        texts = [first.text[:_VOTING_CHARACTERS] for first in firsts if first.opening]
        votes = [_VOTES[first_reasoning_mark(text)] for text in texts]
        with _lock():
            self._votes.extend(votes)
            share = _SHARE_TO_STAY if self._replies_show_it else _SHARE_TO_SETTLE
            # One vote is set aside, so no single reply can decide for the others.
            opens = self._replies_show_it = sum(self._votes) - 1 >= share * len(self._votes)
        if opens:
            _warn_once()
        return opens


class Templates:
    """A template for each of several models, so that one's replies say nothing of another's."""

    def __init__(self, switch: bool | None = None) -> None:
        self._switch = switch
        self._known: LRUCache[Hashable, Template] = LRUCache(_MODELS_REMEMBERED)

    def of(self, model: Hashable) -> Template:
        with _lock():
            return self._known.setdefault(model, Template(self._switch))


def as_chat(reply: Reply) -> list[dict[str, Any]]:
    """How the run log keeps a reply, so that it is read again as it was."""
    return [{"role": "assistant", "content": m.text, SWITCH: bool(m.opening)} for m in reply]


def opens_reasoning(prompt: object) -> bool:
    """Whether a prompt shows that the reply to it starts inside reasoning.

    Text must have its chat template applied. Chat messages show it only if the last is the
    assistant's own, for the model to go on with.

    >>> opens_reasoning("<|im_start|>assistant\\n<think>\\n"), opens_reasoning("Use <think> tags.")
    (True, False)
    """
    return bool(_shown_by(prompt))


def closes_reasoning(token: str) -> bool:
    """Whether one of a tokenizer's tokens is the mark that ends the reasoning."""
    return first_reasoning_mark(token) == "thought"


def _made_whole(completion: Completion | Reply, opens: bool) -> Reply:
    if isinstance(completion, Reply):
        return completion
    if completion is None or isinstance(completion, str):
        return Reply([Message(completion or "", _OPENING if opens else "")])
    chat = [completion] if isinstance(completion, Mapping) else completion
    if not isinstance(chat, Sequence) or not all(isinstance(m, Mapping) for m in chat):
        raise TypeError(f"a completion must be text or chat messages, not {completion!r:.60}")
    messages = []
    for message in chat:
        if message.get("role") in (None, "assistant") and (text := message_text(message)):
            is_open = message.get(SWITCH) or (opens and not _holds_reasoning_apart(message))
            messages.append(Message(text, _OPENING if is_open else ""))
    return Reply(messages or [Message("")])


def _shown_by(prompt: object) -> bool | None:
    """`None` if the prompt does not reach as far as the model's turn."""
    if isinstance(prompt, str):
        return _ends_in_reasoning(prompt)
    last = prompt[-1] if isinstance(prompt, Sequence) and prompt else None
    if isinstance(last, Mapping) and last.get("role") == "assistant":
        return _ends_in_reasoning(f"assistant\n{message_text(last)}") or None
    return None


def _ends_in_reasoning(prompt: str) -> bool | None:
    layout, position = Layout(prompt), max(len(prompt) - _END_OF_A_PROMPT, 0)
    is_open: bool | None = None
    header_end = None
    while mark := layout.first(marks.MARKS, position):
        position = mark.end()
        is_last = not prompt[position:].strip()
        if mark.lastgroup == "thinks":
            # An instruction may name the tag, so it must end the prompt or start the model's turn.
            starts_turn = header_end is not None and not prompt[header_end : mark.start()].strip()
            is_open = starts_turn or is_last or None
        elif mark.lastgroup in ("speaks", "resumes"):
            is_open, header_end = False if is_last else None, position
        elif mark.lastgroup in ("thought", "yields", "listens"):
            is_open = False if is_last and header_end is not None else None
    return is_open


@functools.cache
def _warn_once() -> None:
    logger.warning(
        "Replies close a reasoning that they never open, so the chat template must open it. "
        "A reply that never closes it now has no answer. To settle this yourself, set %s.",
        SWITCH,
    )


def _holds_reasoning_apart(message: Mapping[str, object]) -> bool:
    """Then a parser has taken the reasoning out of its text."""
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    has_part = any(isinstance(part, Mapping) and part.get("type") in _REASONING for part in parts)
    return has_part or any(message.get(field) is not None for field in _REASONING)
