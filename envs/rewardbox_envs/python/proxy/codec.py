"""Values as JSON, for the way between judge and answer. Reading it runs none of the sender's code.

A message is `[root, shells, fills]`. A node is a JSON scalar, or `[tag, *nodes]`. Mutable objects
are numbered for the length of one call and its reply: `shells` creates them, `fills` sets their
content, and `["ref", number]` names them. That keeps aliasing and cycles, and lets a reply carry
the changes that the call made to its arguments.
"""

import json
import operator
from typing import Any, Protocol

from rewardbox_envs.python.proxy import values

MAX_DEPTH = 200  # of immutable values; mutable ones lie flat in a message

INSTANCE = "instance"
_INSTANCE = values.Mutable(
    parts=lambda instance: values.pairs(vars(instance)),
    fill=lambda instance, parts: values.fill_mapping(vars(instance), parts),
)
_PLAIN = {type(None), bool, float, str}
_BIG = 1 << 256  # decimal digits take quadratic time, so larger integers go in hexadecimal
_dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
_loads = json.JSONDecoder().decode


class Malformed(Exception):
    """A message that no honest encoder wrote."""


class Objects(Protocol):
    """What one side does with the objects that are not plain values."""

    def take_apart(self, value: object) -> tuple[Any, ...]:
        """A tag and its parts. With the tag INSTANCE, the attributes are copied too."""

    def put_together(self, tag: str, *parts: Any) -> object: ...


class Exchange:
    """Encodes and decodes one call and its reply."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._table: list[tuple[Any, values.Mutable]] = []
        self._numbers: dict[int, int] = {}
        self._received: list[tuple[int, list[Any]]] = []
        self._shells: list[Any] = []

    def encode(self, value: object) -> bytes:
        number, self._shells = len(self._table), []
        root = self._nodes([value], 0)[0]
        fills = []
        for received, before in self._received:
            item, kind = self._table[received]
            parts = kind.parts(item)
            if len(parts) != len(before) or not all(map(operator.is_, parts, before)):
                fills.append([received, self._nodes(parts, 0)])
        while number < len(self._table):  # filling one object may add more
            item, kind = self._table[number]
            fills.append([number, self._nodes(kind.parts(item), 0)])
            number += 1
        return _dumps([root, self._shells, fills]).encode(errors="surrogatepass")

    def decode(self, message: bytes) -> Any:
        try:
            root, shells, fills = _loads(message.decode(errors="surrogatepass"))
            for tag, *shape in shells:
                shape = self._values(shape, 0)
                if tag == INSTANCE:
                    self._number(self._objects.put_together(tag, *shape), _INSTANCE)
                else:
                    kind = values.MUTABLE[tag]
                    self._number(kind.build(values.load_type(tag), *shape), kind)
            for number, nodes in reversed(fills):  # members first: a set hashes them
                item, kind = self._table[number]
                kind.fill(item, self._values(nodes, 0))
                self._received.append((number, kind.parts(item)))
            return self._values([root], 0)[0]
        except Exception as error:
            raise Malformed(type(error).__name__) from None

    def _number(self, item: object, kind: values.Mutable) -> int:
        self._numbers[id(item)] = len(self._table)
        self._table.append((item, kind))
        return len(self._table) - 1

    def _nodes(self, items: Any, depth: int) -> list[Any]:
        if depth > MAX_DEPTH:
            raise ValueError(f"a value is nested more than {MAX_DEPTH} deep")
        nodes = []
        for item in items:
            plain = type(item) in _PLAIN or (type(item) is int and -_BIG < item < _BIG)
            nodes.append(item if plain else self._node(item, depth + 1))
        return nodes

    def _node(self, value: Any, depth: int) -> Any:
        if id(value) in self._numbers:
            return ["ref", self._numbers[id(value)]]
        name = values.value_name(value)
        if immutable := values.IMMUTABLE.get(name):
            return [name, *self._nodes(immutable.parts(value), depth)]
        if mutable := values.MUTABLE.get(name):
            return self._new_shell(
                value, mutable, [name, *self._nodes(mutable.shape(value), depth)]
            )
        if type(value) is type and values.type_name(value) in values.TYPES:
            return ["type", values.type_name(value)]
        node = self._nodes(self._objects.take_apart(value), depth)
        return self._new_shell(value, _INSTANCE, node) if node[0] == INSTANCE else node

    def _new_shell(self, value: object, kind: values.Mutable, shell: list[Any]) -> list[Any]:
        self._shells.append(shell)
        return ["ref", self._number(value, kind)]

    def _values(self, nodes: list[Any], depth: int) -> list[Any]:
        if depth > MAX_DEPTH or type(nodes) is not list:
            raise ValueError
        items = []
        for node in nodes:
            items.append(self._value(node, depth + 1) if type(node) in (list, dict) else node)
        return items

    def _value(self, node: list[Any], depth: int) -> Any:
        tag = node[0]
        if tag == "ref":
            return self._table[node[1]][0]
        if tag == "type" and node[1] in values.TYPES:
            return values.load_type(node[1])
        parts = self._values(node[1:], depth)
        if immutable := values.IMMUTABLE.get(tag):
            return immutable.build(values.load_type(tag), *parts)
        return self._objects.put_together(tag, *parts)
