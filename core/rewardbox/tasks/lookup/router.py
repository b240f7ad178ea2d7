"""Sharing out rows by the value of one column: among a group's members, or among routes."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, Protocol, TypeVar

from rewardbox.errors import ForeignRow, InvalidTask, suggest
from rewardbox.files.tables import column_name
from rewardbox.tasks.lookup.found import Found
from rewardbox.tasks.rows.columns import Row, clean_row, id_text, row_id


class FindsTasks(Protocol):
    def find_each(self, rows: Iterable[Row]) -> list[Found]: ...


Member = TypeVar("Member", bound=FindsTasks)


class Router(Generic[Member]):
    """Passes each row to the member that its `column` names.

    In a group every row is ours, and its id may name the member. Among routes, a row that names
    none is another reward's.
    """

    def __init__(self, column: str, members: Mapping[Any, Member], *, is_group: bool) -> None:
        self._column, self._is_group = column_name(column), is_group
        self.members = {id_text(name): member for name, member in members.items()}

    def find_each(self, rows: Iterable[Row]) -> list[Found]:
        found: list[Found] = []
        for name, run in itertools.groupby(rows, self.name_in):
            if name in self.members:
                found += [_from(name, each) for each in self.members[name].find_each(run)]
            else:
                found += [self._stray(name, row) for row in run]
        return found

    def ask(self, row: Row, find: Callable[[Member], Found]) -> Found:
        """What `find` gets from the row's member."""
        name = self.name_in(row)
        if name in self.members:
            return _from(name, find(self.members[name]))
        return self._stray(name, row)

    def name_in(self, row: Row) -> str:
        row = clean_row(row)
        name = id_text(row.get(self._column, ""))
        if name in self.members or not self._is_group:
            return name
        # In some datasets `task` is the problem's text. A bare id is not enough here: a row's
        # number could be some member's id by chance.
        prefixes = [each for each in self.members if f"{row_id(row)}/".startswith(f"{each}/")]
        return max(prefixes, key=len, default=name)

    def _stray(self, name: str, row: Row) -> Found:
        column, hint = self._column, suggest(name, self.members)
        if self._is_group:
            names = ", ".join(self.members)
            problem = f"the row's `{column}` must be one of {names}, and is {name!r:.80}.{hint}"
            return Found(InvalidTask(problem), row_id(row), is_absent=True)
        if not name:
            return Found(ForeignRow(f"the row has no `{column}` to route by"), is_absent=True)
        problem = f"no route is for the {column} {name!r:.80}.{hint}"
        if hint:
            warnings.warn(f"Some rows get no reward, since {problem}", stacklevel=2)
        return Found(ForeignRow(problem), is_absent=True)


def _from(name: str, found: Found) -> Found:
    """The user has said that the row is ours, so one that holds no task is a failure."""
    task = InvalidTask(*found.task.args) if isinstance(found.task, ForeignRow) else found.task
    return found._replace(task=task, member=name)
