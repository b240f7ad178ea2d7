"""From a dataset's row to a task."""

import contextlib
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from rewardbox import registry
from rewardbox.environment import Environment
from rewardbox.errors import ForeignRow, InvalidTask
from rewardbox.files.tables import column_name
from rewardbox.tasks.rows import formats
from rewardbox.tasks.rows.advice import no_format_problem
from rewardbox.tasks.rows.columns import Columns, Row, map_columns, row_id
from rewardbox.tasks.rows.exported import TASK_COLUMN, is_marked_foreign
from rewardbox.tasks.rows.formats import RowFormat, name_of
from rewardbox.tasks.rows.overrides import Overrides, from_fields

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


class Reading(NamedTuple):
    """A format, and the fields of a task that it found in a row."""

    layout: RowFormat
    fields: Mapping[str, Any]

    @property
    def kind(self) -> Any:
        return self.fields.get("kind")

    def __str__(self) -> str:
        columns = ", ".join(self.layout.columns)
        return name_of(self.layout) + (f", known by {columns}" if columns else "")


def environment_from_row(row: Row, *, columns: Columns = None, **overrides: Any) -> Environment:
    """Build the task that a row defines, recognising its format by its columns.

    `columns` maps names that we read to the row's own, as in `{"tests": "unit_tests"}`. Overrides,
    such as `timeout=` and `memory_mb=`, replace the task's own fields. `kind=` settles a row that
    could be read in two ways.

    >>> environment_from_row({"text": "Add.", "test_list": ["assert add(1, 2) == 3"]}).kind
    'asserts'

    Raises:
        InvalidTask: The format is unknown, or the row is broken.
    """
    return from_fields(read_row(row, columns, overrides).fields, overrides)


def read_row(row: Row, columns: Columns, overrides: Overrides) -> Reading:
    """What the user asked for or mapped comes first, and then what the row's columns show."""
    if not isinstance(row, Mapping):
        raise InvalidTask(f"a row must map columns to values, and this is a {type(row).__name__}")
    headings, row = row.keys(), map_columns(row, columns)
    mapped = [name for name in map(column_name, columns or ()) if name in row]
    if mapped and is_marked_foreign(row):  # the user knows better how to read it
        del row[TASK_COLUMN]
    chosen = formats.first_to_accept(row, formats.formats_with(mapped))
    layout = chosen or formats.find_format(row)
    if (asked := formats.format_asked_for(overrides)) and not _is_stored(layout, row):
        layout = chosen = asked
    if layout is None:
        raise ForeignRow(no_format_problem(row, set(map(column_name, headings))))
    rivals = [] if chosen else formats.rivals_of(layout, row)
    reading = read_as_one_kind(row, layout, rivals, overrides.get("kind") or row.get("kind"))
    fields = {"name": row_id(row) or "", **reading.fields}
    if mapped and reading.kind in registry.names("kinds"):
        kind = registry.load("kinds", reading.kind)
        # A column that is mapped to a plain field wins over whatever the format found.
        fields |= {
            name: row[name]
            for name in set(mapped) & kind.model_fields.keys() - {*reading.layout.columns, "name"}
            if isinstance(row[name], str | int | float)
        }
    return reading._replace(fields=fields)


def read_as_one_kind(row: Row, layout: RowFormat, rivals: list[RowFormat], kind: Any) -> Reading:
    """Refuse a row of which a rival makes another kind of task, unless `kind` is one of them."""
    if rivals:  # or a format that copies fields would claim to have found that kind
        row = {name: value for name, value in row.items() if name != "kind"}
    try:
        first = _read(layout, row)
    except ForeignRow:
        if not kind:
            raise
        first = _read(layout, {**row, "kind": kind})  # this may be all that the format lacked
    readings = [first]
    for rival in rivals:
        with contextlib.suppress(*_FAULTS_OF_A_ROW):  # a rival that makes no task is none
            if (other := Reading(rival, rival.fields(row))).kind != first.kind:
                Environment.from_json(other.fields)
                readings.append(other)
    readings = [each for each in readings if each.kind == kind][:1] or readings
    if len(readings) > 1:
        one, other = readings[:2]
        raise InvalidTask(
            f"the row fits two kinds of task: {one.kind} ({one}) and {other.kind} ({other}). "
            "Set the field `kind` to one of them: in the row, in task.json or with --set kind=KIND."
        )
    return readings[0]


def _read(layout: RowFormat, row: Row) -> Reading:
    """However the format fails, it is an `InvalidTask`."""
    try:
        return Reading(layout, {**layout.fields(row)})
    except InvalidTask:
        raise
    except _FAULTS_OF_A_ROW as error:
        name = name_of(layout)
        if column := _column_at_fault(layout, row):
            problem = f"{column}: the format {name} cannot read {reprlib.repr(row[column])}"
        else:
            problem = f"a column has the wrong shape for the format {name}: {error}"
        raise InvalidTask(problem) from error


def _column_at_fault(layout: RowFormat, row: Row) -> str | None:
    """The column without which a format can read the row, if there is one."""
    # Optional columns come first: without its tests, a format may never reach the fault.
    for column in sorted(row, key=lambda name: name in layout.columns):
        with contextlib.suppress(*_FAULTS_OF_A_ROW):
            layout.fields({name: value for name, value in row.items() if name != column})
            return column
    return None


def _is_stored(layout: RowFormat | None, row: Row) -> bool:
    """Whether a row is a task in its stored form, or holds one as `export` leaves it."""
    with contextlib.suppress(*_FAULTS_OF_A_ROW):
        return layout is not None and "version" in layout.fields(row)
    return False
