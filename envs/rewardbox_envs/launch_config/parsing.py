"""Finding a config in a reply, in bounded time."""

import json
import math
import re
from collections.abc import Collection
from typing import Any

from rewardbox import Completion
from rewardbox.authoring import answer_of
from rewardbox_envs.launch_config.closeness import DEFAULT_WEIGHTS

_TAIL_CHARACTERS = 1 << 16
_MAX_OBJECTS = 32
_MAX_OBJECT_CHARACTERS = 4000
_MAX_DEPTH = 16

_OPENS = re.compile(
    r"""\{(?=\s*+(?:(?://|/\*|\#).{0,200}+\s++){0,4}(?:"[^"]{1,64}+"|'[^']{1,64}+'|\w{1,64}+)\s*+:)"""
)
_TOKEN = re.compile(
    r""""(?>\\.|[^"\\])*+"|'(?>\\.|[^'\\])*+'|(?://|\#).*|/\*(?s:.*?)(?:\*/|\Z)|[\w.+-]++|\S"""
)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def parse_answer(
    completion: Completion,
    *,
    keys: Collection[str] = tuple(DEFAULT_WEIGHTS),
    starts_in_reasoning: bool = False,
) -> dict[str, Any] | None:
    """The last object in the answer that holds one of `keys`, or else the last that holds a number.

    It may be JSON or a Python dict, with comments. The result is `None` if there is none, or if it
    holds a number that is not finite, or one of `keys` is not an integer.

    >>> parse_answer("{'num_warps': 8, 'why': {'a': '}'},} and {} for the rest")
    {'num_warps': 8, 'why': {'a': '}'}}
    """
    text = answer_of(
        completion, lambda text: find_config(text, keys), starts_in_reasoning=starts_in_reasoning
    )
    config: dict[str, Any] = json.loads(text or "{}")
    is_finite = all(math.isfinite(value) for value in config.values() if type(value) is float)
    are_integers = all(type(config[key]) is int for key in keys if key in config)
    return config if config and is_finite and are_integers else None


def find_config(text: str, keys: Collection[str]) -> str | None:
    """That object, as JSON."""
    text, found = text[-_TAIL_CHARACTERS:], []
    for opening in list(_OPENS.finditer(text))[-_MAX_OBJECTS:]:
        if read := _read_object(text, opening.start()):
            config, end = read
            has_key = any(key in config for key in keys)
            if has_key or any(type(value) in (int, float) for value in config.values()):
                found.append(((has_key, end), config))
    return json.dumps(max(found, key=lambda item: item[0])[1]) if found else None


def _read_object(text: str, start: int) -> tuple[dict[str, Any], int] | None:
    """Rewrite it as JSON token by token, since Python's own parser is not for hostile text."""
    parts: list[str] = []
    depth = 0
    for match in _TOKEN.finditer(text, start, start + _MAX_OBJECT_CHARACTERS):
        token = match[0]
        if token in "}]" and parts[-1] == ",":
            parts.pop()
        elif token == ":" and parts[-1].isidentifier():
            parts[-1] = json.dumps(parts[-1])
        elif token[0] == "'" and len(token) > 1:
            token = json.dumps(token[1:-1].replace("\\'", "'"))
        elif token in "'\"" or depth > _MAX_DEPTH:
            return None
        if not token.startswith(("//", "/*", "#")):
            parts.append(_PYTHON_WORDS.get(token, token))
        depth += (token in "{[") - (token in "}]")
        if not depth:
            try:
                return json.loads(" ".join(parts), strict=False), match.end()
            except ValueError:
                return None
    return None
