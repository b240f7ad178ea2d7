"""Reading a column in whichever form a file or a trainer has left it."""

import ast
import io
import re
import tokenize
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from rewardbox import InvalidTask
from rewardbox.authoring import message_text, parse_json, parse_python

Row = Mapping[str, Any]


def text(row: Row, *columns: str) -> str:
    """The first of these columns that is present. Of chat messages, the user's last."""
    column = next((column for column in columns if column in row), None)
    value = "" if column is None else row[column]
    if isinstance(value, list):
        asked = [m for m in value if isinstance(m, Mapping) and m.get("role") in ("user", None)]
        value = message_text(asked[-1]) if asked else ""
    if not isinstance(value, str):
        raise InvalidTask(f"{column}: expected text, and found {type(value).__name__}")
    return value.replace("\r\n", "\n")


def problem(row: Row) -> str:
    """The problem in words, under whichever of the usual names it has."""
    return text(row, "question", "problem", "description", "prompt", "task", "instruction")


def nested(row: Row, column: str) -> Any:
    """A column that holds lists or objects, perhaps written out as JSON or as a Python literal."""
    value = row.get(column)
    if not isinstance(value, str):
        return _without_arrays(value)
    if not value.strip():
        return None
    try:
        return parse_json(value)
    except ValueError as error:
        try:
            return ast.literal_eval(_expression(_with_commas(value.strip())))
        except (ValueError, SyntaxError, tokenize.TokenError, RecursionError, MemoryError):
            raise InvalidTask(f"{column}: it is not JSON ({error})") from None


def strings(row: Row, column: str) -> list[str]:
    value = nested(row, column) or []
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InvalidTask(f"{column}: expected a list of texts")
    return value


def record(row: Row, column: str, holding: str) -> dict[str, Any]:
    """A column that holds one object. `holding` names its keys, for the message if it does not."""
    value = nested(row, column) or {}
    if not isinstance(value, dict):
        raise InvalidTask(f"{column}: expected an object with {holding}")
    return value


def _expression(text: str) -> ast.expr:
    match parse_python(text).body:
        case [ast.Expr(value=value)]:
            return value
    raise ValueError("it is not one expression")


def _with_commas(literal: str) -> str:
    """Put back the commas that NumPy leaves out of a list, or Python would join its strings."""
    if not re.search(r"""['"]\s+['"]""", literal):
        return literal
    tokens = [
        t for t in tokenize.generate_tokens(io.StringIO(literal).readline) if t.string.strip()
    ]
    words = []
    for token, after in pairwise(tokens):
        words.append(token.string)
        if token.type == after.type == tokenize.STRING:
            words.append(",")
    return " ".join([*words, tokens[-1].string])


def _without_arrays(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _without_arrays(item) for key, item in value.items()}
    return [_without_arrays(item) for item in value] if isinstance(value, list | tuple) else value


def check_version(row: Row, known: int) -> None:
    """Refuse a row that a newer rewardbox wrote. A `version` that is no integer is not ours."""
    if type(version := row.get("version")) is int and version > known:
        raise InvalidTask(f"the row has format version {version}: upgrade rewardbox")


def records(row: Row, column: str) -> list[dict[str, Any]]:
    """A list of objects, which Arrow may have turned into an object of lists."""
    value = nested(row, column) or []
    if isinstance(value, dict) and all(isinstance(items, list) for items in value.values()):
        if len({len(items) for items in value.values()}) > 1:
            raise InvalidTask(f"{column}: its lists differ in length")
        value = [
            dict(zip(value, items, strict=True)) for items in zip(*value.values(), strict=True)
        ]
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InvalidTask(f"{column}: expected a list of objects")
    return value


def limits_in(row: Row) -> dict[str, Any]:
    return limits(row.get("time_limit"), row.get("memory_limit"))


def limits(time: Any, memory: Any) -> dict[str, Any]:
    """A dataset's own limits, in seconds and MiB or as text with units. Odd ones are left out."""
    seconds = _amount(time, {"ms": 1e-3, "milli": 1e-3})
    megabytes = _amount(memory, {"b": 2**-20, "k": 2**-10, "g": 2**10})
    found: dict[str, Any] = {"timeout": seconds} if 0 < seconds <= 3600 else {}
    # Some rows give the limit on the source's size in this column.
    return found | ({"memory_mb": round(megabytes)} if 16 <= megabytes <= 1 << 24 else {})


def _amount(value: Any, factors: Mapping[str, float]) -> float:
    """The number in a limit, scaled by its unit. A range such as "0.5 - 2 s" gives its end."""
    found = re.findall(r"(\d+(?:\.\d+)?)\s*([a-z]*)", str(value)[:100].lower())
    number, unit = found[-1] if found else (0, "")
    return float(number) * next((f for start, f in factors.items() if unit.startswith(start)), 1)
