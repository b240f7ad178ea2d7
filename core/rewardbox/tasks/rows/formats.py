"""The layouts of columns that we know, and which of them a row fits."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rewardbox import registry
from rewardbox.errors import InvalidTask
from rewardbox.files import long_json
from rewardbox.tasks.rows.columns import Row
from rewardbox.tasks.rows.exported import exported_task, is_marked_foreign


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
        contests: Whether a row that another format has won could as well be in this one. By
            default that is so only if the two match equally.
    """

    columns: tuple[str, ...]
    fields: Callable[[Row], Mapping[str, Any]]
    accepts: Callable[[Row], bool] | None = None
    option: str | None = None
    contests: Callable[[Row], bool] | None = None


def find_format(row: Row) -> RowFormat | None:
    """The format of a clean row, by its columns and its values."""
    if exported_task(row):
        return _EXPORTED
    return None if is_marked_foreign(row) else first_to_accept(row, formats_with(row))


def rivals_of(winner: RowFormat, row: Row) -> list[RowFormat]:
    """The other formats that have as good a claim. Between packages, the order of them decides."""
    if winner in (_EXPORTED, _STORED):
        return []
    return [
        layout
        for layout in formats_with(row)
        if layout.fields is not winner.fields
        if layout.contests or len(layout.columns) == len(winner.columns)
        if _holds(layout.contests or layout.accepts, row)
        if len({registry.is_ours("formats", name_of(each)) for each in (layout, winner)}) == 1
    ]


def formats_with(columns: Collection[str]) -> list[RowFormat]:
    """The formats whose columns are among these, the fullest match first."""
    names = set(columns)
    fitting = (f for f in known_formats().values() if names.issuperset(f.columns) and not f.option)
    return sorted(fitting, key=lambda layout: -len(layout.columns))


def first_to_accept(row: Row, layouts: Iterable[RowFormat]) -> RowFormat | None:
    return next((layout for layout in layouts if _holds(layout.accepts, row)), None)


def format_asked_for(overrides: Mapping[str, Any]) -> RowFormat | None:
    return next((f for f in known_formats().values() if f.option and overrides.get(f.option)), None)


def name_of(layout: RowFormat) -> str:
    return next((name for name, known in known_formats().items() if known is layout), "an export")


@functools.cache
def known_formats() -> dict[str, RowFormat]:
    return {
        "a stored task": _STORED,
        **registry.load_all("formats", RowFormat),
        # Last, since other datasets have a column of this name too.
        "a column of stored tasks": RowFormat(
            ("environment",), lambda row: _parsed("environment", row["environment"]), _holds_json
        ),
    }


def _holds(check: Callable[[Row], bool] | None, row: Row) -> bool:
    try:
        return check is None or check(row)
    except (TypeError, AttributeError, LookupError, ValueError):
        return False  # a column of another shape is one more reason to decline


def _holds_json(row: Row) -> bool:
    stored = row["environment"]
    return isinstance(stored, Mapping) or stored.lstrip().startswith("{")


def _parsed(what: str, stored: Any) -> Mapping[str, Any]:
    try:
        fields: Mapping[str, Any] = long_json.loads(stored) if isinstance(stored, str) else stored
    except ValueError as error:
        raise InvalidTask(f"{what}: it is not JSON: {error}") from None
    return fields


_STORED = RowFormat(("version", "kind"), dict)
_EXPORTED = RowFormat((), lambda row: _parsed("the stored task", exported_task(row)))
