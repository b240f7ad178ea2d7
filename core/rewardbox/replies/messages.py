"""What the assistant wrote in a completion, which may be chat messages."""

from collections.abc import Mapping
from typing import NamedTuple

MAX_COMPLETION_CHARACTERS = 2_000_000

_TEXT_PARTS = (None, "text", "output_text", "input_text")


class Message(NamedTuple):
    """The text of one of the assistant's messages, and the mark that a template put before it."""

    text: str
    opening: str = ""

    @property
    def whole(self) -> str:
        return self.opening + self.text


class Reply(tuple[Message, ...]):
    """A completion that `Template.read` has made whole. It has at least one message."""

    @property
    def length(self) -> int:
        return sum([len(message.text) for message in self])

    @property
    def is_too_long(self) -> bool:
        return self.length > MAX_COMPLETION_CHARACTERS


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
