"""Seeing from a tokenizer whether its chat template opens the model's reasoning."""

from collections.abc import Mapping
from typing import Any

from rewardbox.plugin import opens_reasoning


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
