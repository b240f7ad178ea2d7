"""From a dataset row to a task."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from rewardbox import long_json, registry
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask, suggest
from rewardbox.tables import column_name

Row = Mapping[str, Any]
Columns = Mapping[str, str] | None
"""For each column that we read, the one of a dataset that stands for it."""

ID_COLUMNS = ("task_id", "problem_id", "question_id", "id", "name")


@dataclass(frozen=True)
class RowFormat:
    """One dataset's layout. Register it under `rewardbox.formats`.

    Attributes:
        columns: The columns, in lower case, that identify it. The fullest match wins.
        fields: Turns a row into the fields of a task, `kind` included, or raises `InvalidTask`.
    """

    columns: tuple[str, ...]
    fields: Callable[[Row], Mapping[str, Any]]


def environment_from_row(row: Row, *, columns: Columns = None, **overrides: Any) -> Environment:
    """Build the task that a row defines, recognising its format by its columns.

    `columns` maps names that we read to the row's own, as in `{"tests": "unit_tests"}`. Overrides,
    such as `timeout=` and `memory_mb=`, replace the task's own fields.

    >>> environment_from_row({"text": "Add.", "test_list": ["assert add(1, 2) == 3"]}).kind
    'asserts'

    Raises:
        InvalidTask: The format is unknown, or the row is broken.
    """
    if not isinstance(row, Mapping):
        raise InvalidTask(f"a row must map columns to values, and this is a {type(row).__name__}")
    row = map_columns(row, columns)
    mapped = [name for name in map(column_name, columns or ()) if name in row]
    layout = find_format(dict.fromkeys(mapped)) or find_format(row)
    if layout is None:
        known = "; ".join(f"{name}: {', '.join(f.columns)}" for name, f in _formats().items())
        seen = ", ".join(row) or "none"
        raise InvalidTask(
            f"no format fits the row. Its columns are: {seen}. Known formats: {known}. "
            "Map other names with columns= (--column)."
        )
    try:
        fields = {"name": row_id(row) or "", **layout.fields(row)}
    except (TypeError, AttributeError, LookupError) as error:
        raise InvalidTask(f"a column has the wrong shape: {error!r}") from error
    if (mapped or overrides) and fields.get("kind") in registry.names("kinds"):
        kind = registry.load("kinds", fields["kind"])
        # A column that is mapped to a plain field wins over whatever the format found.
        fields |= {
            name: row[name]
            for name in set(mapped) & kind.model_fields.keys() - {*layout.columns, "name"}
            if isinstance(row[name], str | int | float)
        }
        overrides = overrides_for(kind, overrides)
    return Environment.from_json(fields, **overrides)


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


def find_format(row: Row) -> RowFormat | None:
    fitting = [f for f in _formats().values() if all(column in row for column in f.columns)]
    return max(fitting, key=lambda layout: len(layout.columns), default=None)


def row_id(row: Row) -> str | None:
    return next((id_text(row[column]) for column in ID_COLUMNS if column in row), None)


def id_text(task_id: object) -> str:
    """An id is text, though a file may have made it 7 or 7.0."""
    if isinstance(task_id, float) and task_id.is_integer():
        return str(int(task_id))
    text = str(task_id).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def check_overrides(overrides: Mapping[str, Any]) -> None:
    """Refuse a bad override at once, before it spoils every row."""
    for name, value in overrides.items():
        field = Environment.model_fields.get(name) or fields_of_all_kinds().get(name)
        if field is None:
            raise TypeError(f"unknown option {name!r}.{suggest(name, fields_of_all_kinds())}")
        try:
            TypeAdapter(field.rebuild_annotation()).validate_python(value)
        except ValidationError as error:
            raise InvalidTask(
                f"{name}={value!r}: {error.errors()[0]['msg'].removeprefix('Value error, ')}"
            ) from None


def overrides_for(kind: type[Environment], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """In a dataset of mixed kinds, an override is for those that have its field."""
    return {
        name: value
        for name, value in overrides.items()
        if name in kind.model_fields or name not in fields_of_all_kinds()
    }


@functools.cache
def fields_of_all_kinds() -> dict[str, FieldInfo]:
    kinds = [registry.load("kinds", kind) for kind in registry.names("kinds")]
    return {name: field for kind in kinds for name, field in kind.model_fields.items()}


def _stored_fields(row: Row) -> Mapping[str, Any]:
    stored = row["environment"]
    try:
        fields: Mapping[str, Any] = long_json.loads(stored) if isinstance(stored, str) else stored
    except ValueError as error:
        raise InvalidTask(f"environment: it is not JSON: {error}") from None
    return fields


@functools.cache
def _formats() -> dict[str, RowFormat]:
    return {
        "a stored task": RowFormat(("version", "kind"), dict),
        **{name: registry.load("formats", name) for name in registry.names("formats")},
        # Last, since other datasets have a column of this name too.
        "a column of stored tasks": RowFormat(("environment",), _stored_fields),
    }
