"""Sharing out the rows of a mix by the value of one column."""

import itertools
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from rewardbox.errors import ForeignRow, InvalidTask, suggest
from rewardbox.files.tables import column_name
from rewardbox.tasks.found import Found
from rewardbox.tasks.rows import Row, clean_row, id_text

if TYPE_CHECKING:
    from rewardbox.tasks.lookup import TaskLookup

Routes = Mapping[Any, Mapping[str, Any] | None]
"""For each value of a column that is ours, the `env`, `columns` and overrides of its rows."""


class RouteTable:
    """A lookup for each value of the column that is ours."""

    def __init__(self, column: str, lookups: Mapping[Any, "TaskLookup"]) -> None:
        self._column = column_name(column)
        self._lookups = {id_text(value): lookup for value, lookup in lookups.items()}

    def find_each(self, rows: Iterable[Row]) -> list[Found]:
        found: list[Found] = []
        for route, run in itertools.groupby(rows, self._route_of):
            if route in self._lookups:
                found += [_on_route(each, route) for each in self._lookups[route].find_each(run)]
            else:
                found += [self._off_route(route)] * len(list(run))
        return found

    def find_label(self, label: object, row: Row, name: str | None) -> Found:
        route = self._route_of(row)
        if route not in self._lookups:
            return self._off_route(route)
        return _on_route(self._lookups[route].find_label(label, row, name), route)

    def _route_of(self, row: Row) -> str | None:
        value = clean_row(row).get(self._column)
        return None if value is None else id_text(value)

    def _off_route(self, route: str | None) -> Found:
        if route is None:
            return Found(ForeignRow(f"the row has no `{self._column}` to route by"), is_absent=True)
        hint = suggest(route, self._lookups)
        problem = f"no route is for the {self._column} {route!r:.80}.{hint}"
        if hint:
            warnings.warn(f"Some rows get no reward, since {problem}", stacklevel=2)
        return Found(ForeignRow(problem), is_absent=True)


def _on_route(found: Found, route: str | None) -> Found:
    """The user has said that the row is ours, so one that holds no task is a failure."""
    task = InvalidTask(*found.task.args) if isinstance(found.task, ForeignRow) else found.task
    return found._replace(task=task, member=route)
