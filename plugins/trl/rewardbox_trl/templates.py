"""Seeing from a tokenizer whether its chat template opens the model's reasoning."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Self

from rewardbox import Completion
from rewardbox.plugin import closes_reasoning, opens_reasoning

_PARSERS = "response_template", "response_schema"


class ChatTemplate:
    """A trainer's own, which puts back what TRL leaves out of its prompts and completions."""

    def __init__(self, trainer: Any) -> None:
        self._processor = trainer.processing_class
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        self._keywords = {
            "chat_template": getattr(trainer, "chat_template", None),
            **(getattr(trainer, "chat_template_kwargs", None) or {}),
        }

    @classmethod
    def behind(cls, hook: object) -> Self | None:
        """TRL passes no tokenizer, but its hooks are methods of the trainer that has one."""
        trainer = getattr(hook, "__self__", None)
        return cls(trainer) if getattr(trainer, "processing_class", None) is not None else None

    def applied_to(self, prompts: Sequence[Any], completions: Sequence[Completion]) -> list[object]:
        """Each prompt as the model saw it, unless a parser has dealt with its reply's reasoning."""
        groups = ((self._text(prompt), copies) for prompt, copies in itertools.groupby(prompts))
        texts = (text for text, copies in groups for _ in copies)
        rows = zip(texts, prompts, completions, strict=True)
        return [text if _is_plain(completion) else prompt for text, prompt, completion in rows]

    def with_marks(
        self, completions: list[Completion], tokens: Sequence[Sequence[int]]
    ) -> list[Completion]:
        """TRL's decoding drops Gemma's and Mistral's marks, and its parser an empty reasoning's."""
        added = getattr(self._tokenizer, "added_tokens_decoder", {}).values()
        has_parser = any(getattr(self._tokenizer, name, None) for name in _PARSERS)
        if not (has_parser or _hides_a_mark(tuple(t.content for t in added if t.special))):
            return completions
        pairs = zip(completions, tokens, strict=True)
        return [self._tokenizer.decode(ids) if _is_plain(each) else each for each, ids in pairs]

    def _text(self, prompt: Any) -> object:
        if isinstance(prompt, str):
            return prompt
        try:
            return self._processor.apply_chat_template(
                prompt, tokenize=False, add_generation_prompt=True, **self._keywords
            )
        except Exception:  # a template may raise anything, and then the replies must show it
            return prompt


def with_template_read(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with `starts_in_reasoning` in the place of `tokenizer` and its keywords."""
    rest = dict(options)
    tokenizer, keywords = rest.pop("tokenizer", None), rest.pop("chat_template_kwargs", None)
    if tokenizer is None:
        if keywords:
            raise ValueError("chat_template_kwargs needs the tokenizer that they are for")
        return rest
    if rest.get("starts_in_reasoning") is not None:
        raise ValueError("give tokenizer or starts_in_reasoning, not both")
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": "Hello."}]
        prompt = tokenizer.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=True, **keywords or {}
        )
        rest["starts_in_reasoning"] = opens_reasoning(prompt) or None
    return rest


@functools.lru_cache(4)
def _hides_a_mark(special_tokens: tuple[str, ...]) -> bool:
    return any(map(closes_reasoning, special_tokens))


def _is_plain(completion: Any) -> bool:
    """Whether it is one text, with no reasoning or tool call set apart."""
    if isinstance(completion, str):
        return True
    return len(completion) == 1 and completion[0].keys() <= {"role", "content"}
