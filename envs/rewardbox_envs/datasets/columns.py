"""Reading a column in whichever form a file or a trainer has left it."""

import ast
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask
from rewardbox.extraction import message_text
from rewardbox.jsonl import loads


def text(row: Mapping[str, Any], *columns: str) -> str:
    """The first of these columns that is present. Of chat messages, the user's last."""
    value = next((row[column] for column in columns if column in row), "")
    if isinstance(value, list):
        asked = [m for m in value if isinstance(m, Mapping) and m.get("role") in ("user", None)]
        value = message_text(asked[-1]) if asked else ""
    if not isinstance(value, str):
        raise InvalidTask(f"{columns[0]}: expected text, and found {type(value).__name__}")
    return value.replace("\r\n", "\n")


def nested(row: Mapping[str, Any], column: str) -> Any:
    """A column that holds lists or objects, perhaps written out as JSON or as a Python literal."""
    value = row.get(column)
    if not isinstance(value, str):
        return _without_arrays(value)
    if not value.strip():
        return None
    try:
        return loads(value)
    except ValueError as error:
        try:
            return ast.literal_eval(value.strip())
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise InvalidTask(f"{column}: it is not JSON ({error})") from None


def strings(row: Mapping[str, Any], column: str) -> list[str]:
    value = nested(row, column) or []
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InvalidTask(f"{column}: expected a list of texts")
    return value


def _without_arrays(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _without_arrays(item) for key, item in value.items()}
    return [_without_arrays(item) for item in value] if isinstance(value, list | tuple) else value
