"""Putting a task's prompt back into the chat that its row came with."""

from collections.abc import Mapping, Sequence
from typing import Any

Chat = list[dict[str, Any]]


def user_chat(text: str) -> Chat:
    return [{"role": "user", "content": text}]


def read_chat(value: object) -> Chat | None:
    """The messages, without the nulls that Arrow pads them with, or `None` if it is no chat."""
    if not isinstance(value, list) or not value:
        return None
    if not all(isinstance(message, Mapping) and message.get("role") for message in value):
        return None
    return [{k: v for k, v in message.items() if v is not None} for message in value]


def up_to_question(chat: Chat, wordings: Sequence[str] = ()) -> Chat:
    """The chat as far as the user's message that asks, since what follows may be the answer.

    That is the last one that holds any of `wordings`, or else the user's last.
    """
    asked = [place for place, message in enumerate(chat) if message["role"] == "user"]
    holding = [place for place in asked if _first_in(text_of(chat[place]), wordings)]
    if not asked:
        return [message for message in chat if message["role"] in ("system", "developer")]
    return chat[: (holding or asked)[-1] + 1]


def with_prompt(chat: Chat, prompt: str, wordings: Sequence[str], *, has_problem: bool) -> Chat:
    """A chat from `up_to_question`, with the task's own prompt in its last message.

    Args:
        prompt: It takes the place of the first of `wordings` that the message holds, or else of the
            whole message.
        has_problem: Whether the prompt says what to do. If not, it is added to the message.
    """
    if not chat or chat[-1]["role"] != "user":
        return chat + user_chat(prompt)
    text = text_of(chat[-1])
    if wording := _first_in(text, wordings):
        text = prompt if text.strip() == wording.strip() else text.replace(wording, prompt, 1)
    else:
        text = prompt if has_problem else f"{text}\n\n{prompt}".strip()
    content = chat[-1].get("content")
    media = [part for part in content if not _text_in(part)] if isinstance(content, list) else []
    parts = [*media, {"type": "text", "text": text}]
    return [*chat[:-1], {**chat[-1], "content": parts if isinstance(content, list) else text}]


def shows_media(chat: Chat) -> bool:
    """Whether it has a place for a picture, a film or a sound."""
    contents = (message.get("content") for message in chat)
    parts = (part for content in contents if isinstance(content, list) for part in content)
    has_part = any(isinstance(part, Mapping) and part.get("type") != "text" for part in parts)
    return has_part or any(tag in as_text(chat) for tag in ("<image>", "<video>", "<audio>"))


def as_text(chat: Chat) -> str:
    return "\n\n".join(map(text_of, chat))


def text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    return "".join(map(_text_in, parts)).replace("\r\n", "\n")


def _text_in(part: object) -> str:
    text = part.get("text") if isinstance(part, Mapping) else part
    return text if isinstance(text, str) else ""


def _first_in(text: str, wordings: Sequence[str]) -> str | None:
    return next((wording for wording in wordings if wording.strip() and wording in text), None)
