"""From a dataset row to a task."""

import contextlib
import functools
import math
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rewardbox import registry
from rewardbox.environment import Environment
from rewardbox.errors import ForeignRow, InvalidTask, suggest
from rewardbox.files import long_json
from rewardbox.files.tables import column_name
from rewardbox.tasks.exported import TASK_COLUMN, exported_task, is_marked_foreign
from rewardbox.tasks.nearest import no_format_problem
from rewardbox.tasks.overrides import from_fields

Row = Mapping[str, Any]
Columns = Mapping[str, str] | None
"""For each column that we read, the one of a dataset that stands for it."""

ID_COLUMNS = ("task_id", "problem_id", "question_id", "id", "name", "instance_id")

_FAULTS_OF_A_ROW = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class RowFormat:
    """One dataset's layout. Register it under `rewardbox.formats`.

    Attributes:
        columns: The columns, in lower case, that identify it. The fullest match wins.
        fields: Turns a row into the fields of a task, `kind` included, or raises `InvalidTask`.
        accepts: Looks at the values of a row that has the columns, and says whether the row is in
            this format. If it is not, the next fullest match is tried. It should be quick.
        option: The format is used only if the user gives this override. It then takes every row
            but a stored task.
    """

    columns: tuple[str, ...]
    fields: Callable[[Row], Mapping[str, Any]]
    accepts: Callable[[Row], bool] | None = None
    option: str | None = None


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
    headings, row = row.keys(), map_columns(row, columns)
    mapped = [name for name in map(column_name, columns or ()) if name in row]
    if mapped and is_marked_foreign(row):  # the user knows better how to read it
        del row[TASK_COLUMN]
    layout = _first_to_accept(row, formats_with(mapped)) or find_format(row)
    if (asked := format_asked_for(overrides)) and not _is_stored(layout, row):
        layout = asked
    if layout is None and is_marked_foreign(row):
        raise ForeignRow(f"its `{TASK_COLUMN}` is empty, which marks a row for another reward")
    if layout is None and (fitting := formats_with(row)):
        name = _name_of(fitting[0])
        raise ForeignRow(
            f"the row has the columns of {name} ({', '.join(fitting[0].columns)}), but not values "
            "of the shape that this format takes"
        )
    if layout is None:
        formats = {name: known.columns for name, known in _formats().items() if known.columns}
        trial = functools.partial(_trial, row)
        raise ForeignRow(no_format_problem(row, set(map(column_name, headings)), formats, trial))
    fields = {"name": row_id(row) or "", **read_fields(layout, row)}
    if mapped and fields.get("kind") in registry.names("kinds"):
        kind = registry.load("kinds", fields["kind"])
        # A column that is mapped to a plain field wins over whatever the format found.
        fields |= {
            name: row[name]
            for name in set(mapped) & kind.model_fields.keys() - {*layout.columns, "name"}
            if isinstance(row[name], str | int | float)
        }
    return from_fields(fields, overrides)


def read_fields(layout: RowFormat, row: Row) -> Mapping[str, Any]:
    """The fields that a format finds in a row. However the format fails, it is an `InvalidTask`."""
    try:
        return layout.fields(row)
    except InvalidTask:
        raise
    except _FAULTS_OF_A_ROW as error:
        if column := _column_at_fault(layout, row):
            problem = (
                f"{column}: the format {_name_of(layout)} cannot read {reprlib.repr(row[column])}"
            )
        else:
            problem = f"a column has the wrong shape for the format {_name_of(layout)}: {error}"
        raise InvalidTask(problem) from error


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
    """The format of a clean row, by its columns and its values."""
    if exported_task(row):
        return _EXPORTED
    return None if is_marked_foreign(row) else _first_to_accept(row, formats_with(row))


def formats_with(columns: Collection[str]) -> list[RowFormat]:
    """The formats whose columns are among these, the fullest match first."""
    fitting = [f for f in _formats().values() if all(column in columns for column in f.columns)]
    return sorted((f for f in fitting if not f.option), key=lambda layout: -len(layout.columns))


def format_asked_for(overrides: Mapping[str, Any]) -> RowFormat | None:
    return next((f for f in _formats().values() if f.option and overrides.get(f.option)), None)


def row_id(row: Row) -> str | None:
    return next((id_text(row[column]) for column in ID_COLUMNS if column in row), None)


def id_text(task_id: object) -> str:
    """An id is text, though a file may have made it 7 or 7.0."""
    if isinstance(task_id, float) and task_id.is_integer():
        return str(int(task_id))
    text = str(task_id).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def _is_stored(layout: RowFormat | None, row: Row) -> bool:
    """Whether a row is a task in its stored form, or holds one as `export` leaves it."""
    with contextlib.suppress(*_FAULTS_OF_A_ROW):
        return layout is not None and "version" in layout.fields(row)
    return False


def _name_of(layout: RowFormat) -> str:
    return next((name for name, known in _formats().items() if known is layout), "of an export")


def _column_at_fault(layout: RowFormat, row: Row) -> str | None:
    """The column without which a format can read the row, if there is one."""
    # Optional columns come first: without its tests, a format may never reach the fault.
    for column in sorted(row, key=lambda name: name in layout.columns):
        with contextlib.suppress(*_FAULTS_OF_A_ROW):
            layout.fields({name: value for name, value in row.items() if name != column})
            return column
    return None


def _trial(row: Row, columns: dict[str, str]) -> Environment | None:
    """The task that a row makes with these columns mapped, if it makes use of them."""
    env = _task_or_none(row, columns)
    if env is None:
        return None
    blanked = {**row, **dict.fromkeys(columns.values(), "")}
    return None if env == _task_or_none(blanked, columns) else env


def _task_or_none(row: Row, columns: Columns) -> Environment | None:
    try:
        return environment_from_row(row, columns=columns)
    except Exception:  # a format that is handed another's column may fail in any way
        return None


def _first_to_accept(row: Row, layouts: list[RowFormat]) -> RowFormat | None:
    for layout in layouts:
        try:
            if layout.accepts is None or layout.accepts(row):
                return layout
        except (TypeError, AttributeError, LookupError, ValueError):
            continue  # a column of another shape is one more reason to decline
    return None


def _holds_json(row: Row) -> bool:
    stored = row["environment"]
    return isinstance(stored, Mapping) or stored.lstrip().startswith("{")


def _stored_fields(row: Row) -> Mapping[str, Any]:
    return _parsed("environment", row["environment"])


def _parsed(what: str, stored: Any) -> Mapping[str, Any]:
    try:
        fields: Mapping[str, Any] = long_json.loads(stored) if isinstance(stored, str) else stored
    except ValueError as error:
        raise InvalidTask(f"{what}: it is not JSON: {error}") from None
    return fields


_EXPORTED = RowFormat((), lambda row: _parsed("the stored task", exported_task(row)))


@functools.cache
def _formats() -> dict[str, RowFormat]:
    return {
        "a stored task": RowFormat(("version", "kind"), dict),
        **registry.load_all("formats", RowFormat),
        # Last, since other datasets have a column of this name too.
        "a column of stored tasks": RowFormat(("environment",), _stored_fields, _holds_json),
    }
