"""Pydantic's refusal of a value, on one line."""

import contextlib
import reprlib
from collections.abc import Collection

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rewardbox.errors import suggest

# Within a union, pydantic puts the branch that it tried among the names of fields.
_BRANCHES = {"str", "int", "float", "bool", "list", "dict"}


def describe_invalid(error: ValidationError, name: str = "", known: Collection[str] = ()) -> str:
    """The first thing that is wrong, as in `memory_mb: Input should be a valid integer (got 'x')`.

    Args:
        name: What to call the whole value, if it is not a record with named fields.
        known: The fields to suggest in place of an unknown one.
    """
    problems = [(_path(name, problem), problem) for problem in error.errors(include_url=False)]
    start = problems[0][0]
    # Of a union's branches, the one that got furthest into the value is the one that was meant.
    path = max((path for path, _ in problems if path[: len(start)] == start), key=len)
    branches = [problem for other, problem in problems if other == path]
    first, field = branches[0], ".".join(path)[:200]
    if first["type"] == "extra_forbidden" and known:
        return f"unknown field {field!r}.{suggest(field, known)}"
    reason = " or ".join(dict.fromkeys(problem["msg"] for problem in branches))
    if raised := [each["ctx"]["error"] for each in branches if each["type"] == "value_error"]:
        reason = str(raised[0])  # a validator's own words, which name the value if that helps
    elif first["type"] != "missing":
        with contextlib.suppress(ValueError):  # Python will not write out a huge integer
            reason += f" (got {reprlib.repr(first['input'])})"
    return f"{field}: {reason}" if field else reason


def _path(name: str, problem: ErrorDetails) -> list[str]:
    parts = [name] if name else []
    for part in map(str, problem["loc"]):
        is_branch = part in _BRANCHES or "[" in part or part.startswith("constrained-")
        if not (parts and is_branch):
            parts.append(part)
    return parts
