"""Giving each column one type, which Parquet and the `datasets` library both insist on."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

logger = logging.getLogger(__name__)

Row = Mapping[str, Any]
Place = tuple[str | None, ...]
"""A column, and the keys that lead into it. `None` stands for any item of a list."""

# An object with more keys than this is a map, and every row would be padded with all of them.
_MAX_FIELDS = 256
_TYPES_THAT_MIX = ({"int", "float"}, {"int", "long"})


@dataclass(frozen=True)
class NeverNull:
    """A cell whose trainer takes a missing key, but not the null that a table would pad it with.

    If no row has a value there, the key is left out of all of them.

    >>> types = ColumnTypes()
    >>> rows = [{"agent": NeverNull(own, "plain")} for own in (None, "tools")]
    >>> [types.add(row) for row in rows]
    [False, True]
    >>> types.settle(for_table=True)
    >>> types.fit(rows[0])
    {'agent': 'plain'}

    Attributes:
        value: The row's own value, if it has one. An object gains the inner objects of the others.
        default: What the row gets otherwise.
    """

    value: Any
    default: Any


class ColumnTypes:
    """Sees every row, and then turns into JSON text the values that no one type would hold.

    >>> types = ColumnTypes()
    >>> rows = [{"info": {"level": 1, "topic": "sums"}}, {"info": {"level": "hard"}}]
    >>> [types.add(row) for row in rows]
    [True, True]
    >>> types.settle(for_table=False)
    >>> types.fit(rows[0])
    {'info': {'level': '1', 'topic': 'sums'}}

    Args:
        chats: Columns that must stay as they are.
        schemas: Columns that are text in a table, where they would be padded with nulls.
    """

    def __init__(self, chats: Collection[str] = (), schemas: Collection[str] = ()) -> None:
        self._chats, self._schemas = chats, schemas
        self._types: defaultdict[Place, set[str]] = defaultdict(set)
        self._fields: defaultdict[Place, set[str]] = defaultdict(set)
        self._as_text: set[Place] = set()
        self._as_null: set[Place] = set()
        self._never_null: set[Place] = set()
        self._to_visit: set[Place] = set()
        self._types_seen = 0

    def add(self, row: Row) -> bool:
        """Whether the row has a column, a key or a type that none before it had."""
        before = self._types_seen
        for name, value in row.items():
            self._see((name,), value)
        return self._types_seen > before

    def settle(self, *, for_table: bool) -> None:
        """Decide what `fit` changes, for Parquet or Arrow, or else for JSON lines."""
        mixed = {place for place in self._types if self._is_mixed(place)}
        in_chats = {place for place in mixed if place[0] in self._chats}
        if for_table and in_chats:
            raise ValueError(
                f"the messages in `{min(str(place[0]) for place in in_chats)}` differ in their "
                "form, which a table cannot hold. Export them to a .jsonl file."
            )
        # A whole list becomes text, or its 1 could not be told from its "1".
        self._as_text = {_outermost_list(place) for place in mixed - in_chats}
        if names := sorted(".".join(map(str, place)) for place in self._as_text):
            logger.warning("These differ in type, and so are JSON text: %.500s", ", ".join(names))
        if for_table:
            self._as_text |= {(name,) for name in self._schemas}
            objects = (place for place, types in self._types.items() if types == {"object"})
            self._as_null = {place for place in objects if not self._fields[place]}
        changed = self._as_text | self._as_null | self._never_null
        self._to_visit = {place[:size] for place in changed for size in range(len(place) + 1)}

    def fit(self, row: Row) -> Row:
        fitted: Row = self._fit((), row)
        return fitted

    def _see(self, place: Place, value: Any) -> None:
        if isinstance(value, NeverNull):
            self._never_null.add(place)
            value = value.value
        if value is None:
            return
        if (name := _type_of(value)) not in self._types[place]:
            self._types[place].add(name)
            self._types_seen += 1
        if name == "list":
            for item in value:
                self._see((*place, None), item)
        elif name == "object" and len(self._fields[place]) <= _MAX_FIELDS:
            self._fields[place].update(value)
            for key, item in value.items():
                self._see((*place, key), item)

    def _is_mixed(self, place: Place) -> bool:
        types = self._types[place]
        is_map = len(self._fields.get(place, ())) > _MAX_FIELDS
        return is_map or "other" in types or (len(types) > 1 and types not in _TYPES_THAT_MIX)

    def _fit(self, place: Place, value: Any) -> Any:
        if isinstance(value, Mapping) and place in self._to_visit:
            value = self._without_gaps(place, value)
        if place not in self._to_visit or value is None or isinstance(value, str):
            return value
        if place in self._as_text:
            return to_json(value, bytes_mode="base64").decode()
        if place in self._as_null:
            return None
        if isinstance(value, Mapping):
            return {key: self._fit((*place, key), item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._fit((*place, None), item) for item in value]
        return value

    def _without_gaps(self, place: Place, fields: Row) -> Row:
        """The object, with plain values for those of its fields that are `NeverNull`."""
        plain = {}
        for key, item in fields.items():
            if not isinstance(item, NeverNull):
                plain[key] = item
            elif item.value is not None or self._types.get((*place, key)):
                own = item.default if item.value is None else item.value
                plain[key] = self._padded((*place, key), own)
        return plain

    def _padded(self, place: Place, value: Any) -> Any:
        if self._types.get(place) != {"object"} or self._is_mixed(place):
            return value
        own = value or {}
        inner = {
            key: self._padded((*place, key), own.get(key)) for key in sorted(self._fields[place])
        }
        return {key: item for key, item in inner.items() if item is not None or key in own}


def _type_of(value: object) -> str:
    if type(value) is int:
        # A float holds the first exactly, and Arrow holds the second.
        return "int" if abs(value) <= 1 << 53 else "long" if abs(value) < 1 << 63 else "other"
    if isinstance(value, Mapping):
        return "object" if all(isinstance(key, str) for key in value) else "other"
    return "list" if isinstance(value, list | tuple) else type(value).__name__


def _outermost_list(place: Place) -> Place:
    return place[: place.index(None)] if None in place else place
