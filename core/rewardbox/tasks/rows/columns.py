"""A row's columns: their names, their gaps, and the id among them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from rewardbox.errors import InvalidTask, suggest
from rewardbox.files.tables import column_name

Row = Mapping[str, Any]
Columns = Mapping[str, str] | None
"""For each column that we read, the one of a dataset that stands for it."""

ID_COLUMNS = ("task_id", "problem_id", "question_id", "id", "name", "instance_id")


def clean_row(row: Row) -> dict[str, Any]:
    """Undo what files and Arrow do to a row: other letter case, arrays, and nulls for gaps."""
    return {
        column_name(column): value.tolist() if hasattr(value, "tolist") else value
        for column, value in row.items()
        if value is not None and not (isinstance(value, float) and math.isnan(value))
    }


def map_columns(row: Row, columns: Columns) -> dict[str, Any]:
    """The clean row, with its mapped columns under our names too."""
    row = clean_row(row)
    pairs = [(column_name(ours), column_name(theirs)) for ours, theirs in (columns or {}).items()]
    return row | {ours: row[theirs] for ours, theirs in pairs if theirs in row}


def check_columns(columns: Columns, seen: Iterable[str]) -> None:
    """Refuse a mapping from a column that no row has."""
    known = set(map(column_name, seen))
    for theirs in (columns or {}).values():
        if column_name(theirs) not in known:
            raise InvalidTask(f"there is no column {theirs!r} to map.{suggest(theirs, known)}")


def row_id(row: Row) -> str | None:
    return next((id_text(row[column]) for column in ID_COLUMNS if column in row), None)


def id_text(task_id: object) -> str:
    """An id is text, though a file may have made it 7 or 7.0."""
    if isinstance(task_id, float) and task_id.is_integer():
        return str(int(task_id))
    text = str(task_id).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text
