"""The solution that a row brings."""

import contextlib
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask
from rewardbox_envs.datasets import row_language
from rewardbox_envs.languages.catalogue import find_name, known_languages
from rewardbox_envs.languages.sources import find_source
from rewardbox_envs.shared.code_in_replies.blocks import find_code
from rewardbox_envs.shared.columns import nested


def first_in(row: Mapping[str, Any], entry_point: str = "") -> str | None:
    """The code of a row's first solution. It may be one text or a list, and fenced or not."""
    value = row.get("solutions", row.get("solution"))
    if not isinstance(value, str) or value.lstrip().startswith("["):
        with contextlib.suppress(InvalidTask):  # a program may start with a bracket too
            value = nested({"solutions": value}, "solutions")
    if isinstance(value, list):
        value = next(iter(value), None)
    if not isinstance(value, str) or not value.strip():
        return None
    return code_in(value, row, entry_point) if "```" in value else value


def code_in(reply: str, row: Mapping[str, Any], entry_point: str = "") -> str | None:
    """The code that some text offers, in the row's language."""
    if language := known_languages().get(find_name(row_language.stated_in(row)) or ""):
        return find_source(reply, language)
    return find_code(reply, entry_point, continues=False)
