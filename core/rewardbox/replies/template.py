"""The one place that settles whether a reply starts in reasoning.

Some chat templates end the prompt with `<think>`, so a reply that is cut off has no mark at all.
Each completion is read once, where it comes in, and gets that mark back.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from rewardbox.records import Completion
from rewardbox.replies import marks
from rewardbox.replies.fences import Layout
from rewardbox.replies.messages import Message, Reply, message_text

SWITCH = "starts_in_reasoning"

_OPENING = "<think>"
_END_OF_A_PROMPT = 2000
_REASONING = ("reasoning_content", "reasoning", "thinking", "reasoning_text")


class Template:
    """What the user has said of a model's chat template. With `None`, each prompt decides.

    >>> Template().read("Hm.", prompt="<|im_start|>assistant\\n<think>\\n")[0].whole
    '<think>Hm.'
    """

    def __init__(self, switch: bool | None = None) -> None:
        # Text such as "false" would count as true, and give every reply 0.
        if not isinstance(switch, bool | None):
            raise TypeError(f"{SWITCH} must be True or False, not {switch!r}")
        self.switch = switch

    def overruled_by(self, switch: bool | None) -> "Template":
        return self if switch is None else Template(switch)

    def read(self, completion: Completion | Reply, prompt: object = None) -> Reply:
        """The assistant's messages that have text. A reply that has been read stays as it is."""
        if isinstance(completion, Reply):
            return completion
        opens = self.switch
        if opens is None and prompt is not None:
            opens = opens_reasoning(prompt)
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
    if isinstance(prompt, str):
        return _ends_in_reasoning(prompt)
    last = prompt[-1] if isinstance(prompt, Sequence) and prompt else None
    if isinstance(last, Mapping) and last.get("role") == "assistant":
        return _ends_in_reasoning(f"assistant\n{message_text(last)}")
    return False


def _ends_in_reasoning(prompt: str) -> bool:
    layout, position = Layout(prompt), max(len(prompt) - _END_OF_A_PROMPT, 0)
    is_open, header_end = False, None
    while mark := layout.first(marks.MARKS, position):
        position = mark.end()
        if mark.lastgroup == "thinks":
            # An instruction may name the tag, so it must end the prompt or start the model's turn.
            starts_turn = header_end is not None and not prompt[header_end : mark.start()].strip()
            is_open = starts_turn or not prompt[position:].strip()
        elif mark.lastgroup in ("speaks", "resumes"):
            is_open, header_end = False, position
        elif mark.lastgroup in ("thought", "yields", "listens"):
            is_open = False
    return is_open


def _holds_reasoning_apart(message: Mapping[str, object]) -> bool:
    """Then a parser has taken the reasoning out of its text."""
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    has_part = any(isinstance(part, Mapping) and part.get("type") in _REASONING for part in parts)
    return has_part or any(message.get(field) is not None for field in _REASONING)
