"""Reading Triton IR, in MLIR's generic form, where every operation is written in the same way."""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rewardbox.sandbox.judging import ANSWER_FILE

_OPERATION = re.compile(r'(?:(%[^"]*) = )?"([\w.]+)"\(([^)]*)\)(?:\[([^\]]*)\])?(.*)')
_VALUE = re.compile(r"%[^\s,:()]+")
_TYPE = re.compile(r"(?:tensor<((?:\d+x)*))?(!tt\.ptr<)?([a-z]+\d+\w*)")
_PLACE = re.compile(rf'{re.escape(ANSWER_FILE)}#\d+":(\d+)')


class Type(NamedTuple):
    """`element` is a name such as `f32`. For a pointer, it is what that points to."""

    element: str
    shape: tuple[int, ...]
    is_pointer: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False)
class Operation:
    """One line of IR.

    Attributes:
        given: The types of its operands, and `made` those of its results.
        line: Where it stands in the answer, or 0.
        frees: The values that nothing needs after it.
        compute: For an operation that only computes, its function, once that has been looked up.
    """

    name: str
    results: list[str]
    operands: list[str]
    successors: list[str]
    attributes: str
    regions: list["Region"] = field(default_factory=list)
    given: list[Type] = field(default_factory=list)
    made: list[Type] = field(default_factory=list)
    line: int = 0
    frees: list[str] = field(default_factory=list)
    compute: Callable[..., Any] | None = None

    def attribute(self, name: str) -> str:
        found = re.search(rf'\b{name} = (array<[^>]*>|@?"[^"]*"|[^\s,}}]+)', self.attributes)
        return found[1].lstrip("@").strip('"') if found else ""

    def numbers(self, name: str) -> list[int]:
        return [*map(int, re.findall(r"\d+", self.attribute(name).partition(":")[2]))]


@dataclass(eq=False)
class Block:
    """Its last operation says where to go next."""

    arguments: list[str]
    operations: list[Operation] = field(default_factory=list)

    @functools.cached_property
    def products(self) -> int:
        """Its multiplications of floats."""
        found = (op for op in self.operations if op.name in ("tt.dot", "arith.mulf", "math.fma"))
        return sum(
            op.made[0].size * (op.given[0].shape[-1] if op.name == "tt.dot" else 1) for op in found
        )


Region = dict[str, Block]  # by their labels, with the entry first


class Module:
    """A kernel, and the functions that it still calls."""

    def __init__(self, text: str) -> None:
        self._places = dict(re.findall(r"^(#loc\d*) = (.*)", text, re.M))
        self._line_of = functools.cache(self._find_line)
        self._lines = (line.strip() for line in text.split("\n") if not line.startswith("#"))
        whole = self._operation(next(self._lines))
        functions = entry_of(whole.regions[0]).operations
        self.functions = {each.attribute("sym_name"): each.regions[0] for each in functions}
        self.kernel = next(
            each.regions[0] for each in functions if each.attribute("sym_visibility") != "private"
        )
        self.operations = [op for region in self.functions.values() for op in walk(region)]
        for region in self.functions.values():
            _mark_last_uses(region)

    def _operation(self, line: str) -> Operation:
        found = _OPERATION.fullmatch(line)
        if not found:
            raise ValueError(f"this line of Triton IR cannot be read: {line:.100}")
        results, name, operands, successors, rest = found.groups("")
        operation = Operation(
            name, _results(results), _VALUE.findall(operands), successors.split(", "), rest
        )
        while rest.endswith("{"):
            region, rest = self._region()
            operation.regions.append(region)
        signature, _, place = rest.rpartition(" : (")[2].partition(" loc(")
        operation.given, operation.made = map(_types, signature.split(" -> "))
        operation.line = self._line_of(place)
        return operation

    def _region(self) -> tuple[Region, str]:
        """Also the line that closes it."""
        region: Region = {}
        for line in self._lines:
            if line.startswith("}"):
                return region, line
            if line.startswith("^"):
                label = re.split(r"[(:]", line)[0]
                block = region[label] = Block(re.findall(r"(%[^\s:]+): ", line))
                continue
            if not region:
                block = region["^bb0"] = Block([])
            block.operations.append(self._operation(line))
        raise ValueError("the Triton IR is cut short")

    def _find_line(self, place: str) -> int:
        if found := _PLACE.search(place):
            return int(found[1])
        lines = (self._line_of(self._places[name]) for name in re.findall(r"#loc\d*", place))
        return next(filter(None, lines), 0)


def entry_of(region: Region) -> Block:
    return next(iter(region.values()))


def walk(region: Region) -> Iterator[Operation]:
    for block in region.values():
        for operation in block.operations:
            yield operation
            for inner in operation.regions:
                yield from walk(inner)


def _results(text: str) -> list[str]:
    names = []
    for name, _, count in (group.partition(":") for group in text.split(", ") if group):
        names += [f"{name}#{number}" for number in range(int(count))] if count else [name]
    return names


@functools.cache
def _types(text: str) -> list[Type]:
    return [
        Type(element, tuple(map(int, shape.split("x")[:-1])), bool(pointer))
        for shape, pointer, element in _TYPE.findall(text)
    ]


def _uses(operation: Operation) -> set[str]:
    inner = (each for region in operation.regions for each in walk(region))
    return {name for each in (operation, *inner) for name in each.operands}


def _mark_last_uses(region: Region) -> None:
    """An unrolled kernel has thousands of values, which together would not fit in memory."""
    uses = {block: [*map(_uses, block.operations)] for block in region.values()}
    blocks_using = Counter(name for each in uses.values() for name in set().union(*each))
    for block in region.values():
        own = {name for operation in block.operations for name in operation.results}
        last: dict[str, Operation] = {}
        for operation, used in zip(block.operations, uses[block], strict=True):
            last |= dict.fromkeys(used & own, operation)
            for inner in operation.regions:
                _mark_last_uses(inner)
        for name, operation in last.items():
            if blocks_using[name] == 1:
                operation.frees.append(name)
