"""The text of a completion, which may be chat messages."""

from collections.abc import Mapping, Sequence

from rewardbox.records import Completion

MAX_COMPLETION_CHARACTERS = 2_000_000


def completion_text(completion: Completion) -> str:
    """The text of a completion. Of a chat, that is the assistant's last message with text."""
    if completion is None or isinstance(completion, str):
        return completion or ""
    messages = [completion] if isinstance(completion, Mapping) else completion
    if not isinstance(messages, Sequence) or not all(isinstance(m, Mapping) for m in messages):
        raise TypeError(f"a completion must be text or chat messages, not {completion!r:.60}")
    for message in reversed(messages):
        if message.get("role") in (None, "assistant") and (text := message_text(message)):
            return text
    return ""


def message_text(message: Mapping[str, object]) -> str:
    """The text of one chat message, whose content may be a list of parts."""
    content = message.get("content")
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, Mapping) else part for part in content]
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""
