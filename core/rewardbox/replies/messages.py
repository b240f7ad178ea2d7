"""What the assistant wrote in a completion, which may be chat messages."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rewardbox.records import Completion
from rewardbox.replies.marks import OPENS_REASONING
from rewardbox.replies.reasoning import ends_in_reasoning

MAX_COMPLETION_CHARACTERS = 2_000_000

_REASONING = ("reasoning_content", "reasoning", "thinking", "reasoning_text")
_TEXT_PARTS = (None, "text", "output_text", "input_text")
_SWITCH = "starts_in_reasoning"


class Message(NamedTuple):
    """The text of one of the assistant's messages, and whether a template opened its reasoning."""

    text: str
    starts_in_reasoning: bool = False

    @property
    def marked_text(self) -> str:
        """The text, with the mark that the template wrote put back."""
        return OPENS_REASONING + self.text if self.starts_in_reasoning else self.text


def assistant_messages(completion: Completion, starts_in_reasoning: bool = False) -> list[Message]:
    """The assistant's messages with text, or else one that is empty.

    A message's own `starts_in_reasoning` key comes before the argument. So does a field or a part
    that holds its reasoning, since then a parser has taken the reasoning out of its text.
    """
    if completion is None or isinstance(completion, str):
        return [Message(completion or "", starts_in_reasoning)]
    chat = [completion] if isinstance(completion, Mapping) else completion
    if not isinstance(chat, Sequence) or not all(isinstance(m, Mapping) for m in chat):
        raise TypeError(f"a completion must be text or chat messages, not {completion!r:.60}")
    messages = []
    for message in chat:
        if message.get("role") in (None, "assistant") and (text := message_text(message)):
            is_open = starts_in_reasoning and not _holds_reasoning_apart(message)
            messages.append(Message(text, bool(message.get(_SWITCH, is_open))))
    return messages or [Message("")]


def as_chat(completion: Completion, starts_in_reasoning: bool) -> list[dict[str, Any]]:
    """A completion whose every message says whether it starts in reasoning, wherever it goes."""
    return [
        {"role": "assistant", "content": message.text, _SWITCH: message.starts_in_reasoning}
        for message in assistant_messages(completion, starts_in_reasoning)
    ]


def message_text(message: Mapping[str, object]) -> str:
    """The text of one chat message, without any parts that hold reasoning or a tool's output."""
    content = message.get("content")
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = []
    for part in content:
        is_text_part = isinstance(part, Mapping) and part.get("type") in _TEXT_PARTS
        text = part.get("text") if is_text_part else part
        if isinstance(text, str):
            texts.append(text)
    return "".join(texts)


def opens_reasoning(prompt: object) -> bool:
    """Whether a prompt shows that the reply to it starts inside reasoning.

    Text must have its chat template applied. Chat messages show it only if the last is the
    assistant's own, for the model to go on with.

    >>> opens_reasoning("<|im_start|>assistant\\n<think>\\n"), opens_reasoning("Use <think> tags.")
    (True, False)
    """
    if isinstance(prompt, str):
        return ends_in_reasoning(prompt)
    last = prompt[-1] if isinstance(prompt, Sequence) and prompt else None
    if isinstance(last, Mapping) and last.get("role") == "assistant":
        return ends_in_reasoning(f"assistant\n{message_text(last)}")
    return False


def check_switch(starts_in_reasoning: object) -> None:
    """Refuse text such as "false", which would count as true and give every reply 0."""
    if not isinstance(starts_in_reasoning, bool | None):
        raise TypeError(f"{_SWITCH} must be True or False, not {starts_in_reasoning!r}")


def _holds_reasoning_apart(message: Mapping[str, object]) -> bool:
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    has_part = any(isinstance(part, Mapping) and part.get("type") in _REASONING for part in parts)
    return has_part or any(message.get(field) is not None for field in _REASONING)
