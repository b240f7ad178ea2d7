"""Rows with `before_code` and `after_code`."""

from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.patch.task import PatchTask
from rewardbox_envs.shared import columns

FORMAT_VERSION = 1

_OPTIONS = ("metric", "unique_match", "path", "excerpt_characters")


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    columns.check_version(row, FORMAT_VERSION)
    fields = {name: row[name] for name in _OPTIONS if name in row}
    fields |= {name: _code(row, name) for name in ("before_code", "after_code")}
    return fields | {
        "kind": "patch",
        "task": _task(row),
        "reference": row.get("reference") or PatchTask(**fields).true_diff(),
    }


def _task(row: Mapping[str, Any]) -> str:
    """A problem statement goes first, unless the row's other text already holds it."""
    statement = columns.text(row, "problem_statement").strip()
    task = columns.text(row, "prompt", "message", "task")
    return task if statement in task else f"{statement}\n\n{task}".rstrip()


def _code(row: Mapping[str, Any], column: str) -> str | dict[str, str]:
    code = row[column]
    if isinstance(code, str):
        return code
    if isinstance(code, Mapping):  # Arrow gives every row the paths of all
        return {path: text for path, text in code.items() if text is not None}
    if not isinstance(code, list):
        raise InvalidTask(f"{column}: expected text or files, and found {type(code).__name__}")
    files = columns.records(row, column)
    if not all(isinstance(file.get("path"), str) and "content" in file for file in files):
        raise InvalidTask(f"{column}: each file needs a `path` and a `content`")
    return {file["path"]: file["content"] for file in files}


FORMAT = RowFormat(("before_code", "after_code"), _fields)
