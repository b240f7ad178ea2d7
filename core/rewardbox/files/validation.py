"""Saying in plain words why pydantic refused a value. Every message of that sort is made here."""

from collections.abc import Collection
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_core.core_schema import ErrorType

from rewardbox.errors import suggest

_LONGEST_VALUE = 40

# By pydantic's type of error. The names in braces are those of the error's context.
_EXPECTED = {
    "string_type": "text",
    "string_unicode": "text that can be saved as UTF-8",
    "string_too_short": "text of {min_length:,} or more characters",
    "string_too_long": "text of at most {max_length:,} characters",
    "too_short": "{min_length:,} or more items",
    "too_long": "at most {max_length:,} items",
    "greater_than": "a number above {gt}",
    "greater_than_equal": "a number of at least {ge}",
    "less_than": "a number below {lt}",
    "less_than_equal": "a number of at most {le}",
    "multiple_of": "a multiple of {multiple_of}",
    "finite_number": "a finite number",
    "literal_error": "{expected}",
    "enum": "{expected}",
    "is_instance_of": "a {class}",
    "none_required": "nothing",
    "invalid_key": "names that are text",
    "recursion_loop": "data that is not nested so deeply",
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], "a whole number"),
    **dict.fromkeys(["float_type", "float_parsing"], "a number"),
    **dict.fromkeys(["bool_type", "bool_parsing"], "true or false"),
    **dict.fromkeys(["list_type", "tuple_type", "set_type", "frozen_set_type"], "a list"),
    **dict.fromkeys(["dict_type", "mapping_type", "model_type"], "an object of names and values"),
    **dict.fromkeys(["json_invalid", "json_type", "invalid-json-value"], "JSON data"),
}
# What the regular expression of each of these fields stands for.
_FORMS = {
    "entry_point": "the name of a function or a class",
    "libraries": "the name of a module",
    "kernelgym_url": "an address that starts with http:// or https://",
}
# Within a union, pydantic puts the branch that it tried among the names of fields.
_BRANCHES = {"str", "int", "float", "bool", "list", "dict"}


def describe_invalid(error: ValidationError, name: str = "", known: Collection[str] = ()) -> str:
    """The first thing that is wrong, as in `timeout: expected a number above 0, not -1`.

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
    if first["type"] == "extra_forbidden":
        reason = "there is no such field"
    elif first["type"] == "missing":
        reason = "it is missing"
    elif own := next(filter(None, map(_own_words, branches)), None):
        reason = own
    else:
        wanted = dict.fromkeys(_expected(path, problem) for problem in branches)
        reason = f"expected {' or '.join(wanted)}, not {_shown(first['input'])}"
    return f"{field}: {reason}" if field else reason


def _path(name: str, problem: ErrorDetails) -> list[str]:
    parts = [name] if name else []
    for part in map(str, problem["loc"]):
        is_branch = part in _BRANCHES or "[" in part or part.startswith("constrained-")
        if not (parts and is_branch):
            parts.append(part)
    return parts


def _own_words(problem: ErrorDetails) -> str | None:
    """The message of a validator that someone wrote, which is already meant for people."""
    if problem["type"] in ("value_error", "assertion_error"):
        return str(problem["ctx"]["error"])
    if problem["type"] not in _EXPECTED and problem["type"] not in get_args(ErrorType):
        return problem["msg"]
    return None


def _expected(path: list[str], problem: ErrorDetails) -> str:
    if problem["type"] == "string_pattern_mismatch":
        return next((_FORMS[part] for part in path if part in _FORMS), "text of another form")
    context = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in problem.get("ctx", {}).items()
    }
    return _EXPECTED.get(problem["type"], "another kind of value").format_map(context)


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"a list of {len(value):,}" if value else "an empty list"
    if isinstance(value, dict):
        return "an object" if value else "an empty object"
    if isinstance(value, str) and len(value) > _LONGEST_VALUE:
        return f"{value[:_LONGEST_VALUE]!r}..."
    if isinstance(value, int) and abs(value) >= 10**_LONGEST_VALUE:
        return f"a number of over {_LONGEST_VALUE} digits"
    if isinstance(value, str | int | float | None):
        return repr(value)
    return f"a value of type {type(value).__name__}"
