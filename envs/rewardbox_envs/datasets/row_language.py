"""The language that a row says its answers are in."""

import re
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask
from rewardbox_envs.languages.catalogue import PYTHON, find_name

# Some datasets give the language of the problem's words in this column.
_SPOKEN = re.compile(
    r"(?:en|zh|ru|ja|ko|de|fr|es|pt|ar|hi|vi)(?:[-_]\w+)?"
    r"|english|chinese|russian|japanese|korean|german|french|spanish|portuguese|arabic|hindi|"
)


def stated_in(row: Mapping[str, Any]) -> str:
    """As the row spells it. It is Python if the row does not say."""
    # These have other uses too, so they count only if they name a language that we know.
    others = [str(row[name]) for name in ("lang", "programming_language") if name in row]
    spelling = str(row.get("language") or next(filter(find_name, others), "")).strip()
    return PYTHON if _SPOKEN.fullmatch(spelling.lower()) else spelling


def fields_for(row: Mapping[str, Any], kind: str) -> dict[str, str]:
    """What that adds to a task of this kind. Only a program may be in another language."""
    spelling = stated_in(row)
    if kind == "stdio":
        # The row's solutions stay in its language, whichever the user asks answers in.
        known = row.get("reference_language") or find_name(spelling)
        return {"language": spelling} | ({"reference_language": known} if known else {})
    if find_name(spelling) != PYTHON:
        raise InvalidTask(
            f"language: it is {spelling!r:.40}, but these tests call a function in Python. Other "
            "languages need cases with `input` and `output`, or tests in their own language"
        )
    return {}
