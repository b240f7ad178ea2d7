"""Making a task's shapes small, by changing the numbers in its source. None of it is run."""

import ast
import itertools
import math
import operator
import re
import symtable
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from rewardbox_envs.kernel.settings import Variable
from rewardbox_envs.shared import syntax

_GETTERS = ("get_inputs", "get_init_inputs")
_KEPT = re.compile(r"kernel|stride|pad|dilat|group|heads|(?:^|_)pool|window|seed", re.I)
_DIVIDES_SIZES = re.compile(r"group|heads", re.I)
_FACTORIES = {"rand", "randn", "randint", "randperm", "zeros", "ones", "empty", "full", "arange"}
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda base, power: base ** min(power, 64),
    ast.LShift: lambda base, shift: base << min(shift, 64),
}
_SMALLEST, _SMALLEST_GROUP = {"batch": 2, "length": 8}, 4
_PRIORITIES = {"batch": 16, "length": 1}


class _Number(NamedTuple):
    """A size, wherever the code gives it, so that equal sizes stay equal."""

    value: int
    role: Literal["batch", "length"]


class _Source:
    """The sizes that a task's code spells out, and where."""

    def __init__(self, code: str) -> None:
        self.module = syntax.parse(code, "the code")
        functions = [s for s in self.module if isinstance(s, ast.FunctionDef)]
        self.bodies = {function.name: function.body for function in functions}
        bodies = [self.module, *(body for name, body in self.bodies.items() if name in _GETTERS)]
        self.statements = [
            s for body in bodies for s in body if not isinstance(s, syntax.Definition)
        ]
        numbers = [pair for statement in self.statements for pair in _numbers(statement, "")]
        self._divisors = [
            _evaluate(n, {}, {}) for n, name in numbers if _DIVIDES_SIZES.search(name)
        ]
        self.places = {
            node: _Number(_evaluate(node, {}, {}), "batch" if "batch" in name.lower() else "length")
            for node, name in numbers
            if not _KEPT.search(name)
        }

    def groups_of(self, size: _Number) -> list[int]:
        """The numbers of groups or heads into which it may be split."""
        return [d for d in self._divisors if size.role != "batch" and d > 0 and size.value % d == 0]

    def least(self, size: _Number) -> int:
        usual = _SMALLEST[size.role]
        return max([usual, *(_SMALLEST_GROUP * groups for groups in self.groups_of(size))])

    def sizes_behind(self, users: Sequence[ast.AST], names: set[str]) -> set[_Number]:
        """The sizes within some code, and those from which the names that it uses are made."""
        nodes = {node for user in users for node in ast.walk(user)}
        assignments = [s for s in self.statements if isinstance(s, ast.Assign)]
        for statement in reversed(assignments):
            for target in statement.targets:
                lefts = getattr(target, "elts", [target])
                rights = getattr(statement.value, "elts", [])
                if len(lefts) == 1 or len(rights) != len(lefts):
                    rights = [statement.value] * len(lefts)
                for left, right in zip(lefts, rights, strict=True):
                    if getattr(left, "id", "") in names:
                        nodes.update(ast.walk(right))
                        names = names | _names_in([right])
        return {size for node, size in self.places.items() if node in nodes}


def scaled_down(code: str, max_elements: int) -> str:
    """Halve the largest size until the inputs hold about `max_elements`, or none can be halved."""
    source = _Source(code)
    places = source.places
    now = {size: size.value for size in places.values()}

    def elements(sizes: dict[_Number, int]) -> int:
        return _input_elements(source.statements, {node: sizes[s] for node, s in places.items()})

    def can_halve(size: _Number) -> bool:
        half = _half(now[size])
        return half >= source.least(size) and not any(half % d for d in source.groups_of(size))

    def is_too_large(size: _Number) -> bool:
        # A size that no input has, such as a layer's width, makes weights and outputs large.
        is_unseen = elements(now | {size: _half(now[size])}) == elements(now)
        return elements(now) > max_elements or (is_unseen and now[size] ** 2 > max_elements)

    while choices := [size for size in now if can_halve(size) and is_too_large(size)]:
        largest = max(choices, key=lambda size: now[size] * _PRIORITIES[size.role])
        now[largest] = _half(now[largest])
    changed = {node: now[size] for node, size in places.items() if now[size] != size.value}
    return "".join(map(str, _pieces(code, changed)))


def template(code: str) -> tuple[list[str | int], list[Variable]]:
    """The code with a variable's number in the place of each size, and those variables.

    A size that the model itself names is no variable, since an answer could only copy it.
    """
    source = _Source(code)
    module = symtable.symtable(code, "", "exec")
    tables = [table for table in module.get_children() if table.get_name() not in _GETTERS]
    for table in tables:
        tables += table.get_children()
    named = {s.get_name() for table in tables for s in table.get_symbols() if s.is_global()}
    fixed = source.sizes_behind([], named)
    for_the_model = source.bodies.get("get_init_inputs", [])
    widths = source.sizes_behind(for_the_model, _names_in(for_the_model))
    sizes = dict.fromkeys(source.places.values())
    variables = [s for s in sizes if s not in fixed and _half(s.value) >= source.least(s)]
    numbered = {node: variables.index(s) for node, s in source.places.items() if s in variables}
    described = [
        Variable(s.value, source.least(s), "width" if s in widths else s.role) for s in variables
    ]
    return _pieces(code, numbered), described


def _names_in(nodes: Sequence[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _half(value: int) -> int:
    return value // 2 | value % 2  # an odd size stays odd, since it may be there to test masks


def _numbers(node: ast.AST, name: str) -> Iterator[tuple[ast.expr, str]]:
    """Each whole number, such as `2048 * 2`, that is assigned or is in a shape, with its name."""
    if isinstance(node, ast.Constant | ast.BinOp) and type(_evaluate(node, {}, {})) is int:
        yield node, name
    elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        lefts, rights = (getattr(side, "elts", [side]) for side in (target, node.value))
        for left, right in zip(itertools.cycle(lefts), rights, strict=False):
            yield from _numbers(right, ast.unparse(left))
    elif isinstance(node, ast.Call):
        for part in _shape(node) or [node.func, *(a for a in node.args if isinstance(a, ast.Call))]:
            yield from _numbers(part, "")
    elif isinstance(node, ast.BinOp):
        for side in (node.left, node.right):
            if not isinstance(side, ast.Constant):
                yield from _numbers(side, name)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _numbers(child, name)


def _shape(call: ast.Call) -> list[ast.expr]:
    name = getattr(call.func, "attr", "")
    given = [keyword.value for keyword in call.keywords if keyword.arg == "size"]
    by_place = {"randint": call.args[-1:], "full": call.args[:1], "arange": call.args[-1:]}
    return (given or by_place.get(name, call.args)) if name in _FACTORIES else []


def _input_elements(statements: list[ast.stmt], sizes: dict[ast.expr, int]) -> int:
    names: dict[str, Any] = {}
    total = 0
    for statement in statements:
        for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
            shape = _flat([_evaluate(part, names, sizes) for part in _shape(call)])
            total += math.prod(n for n in shape if type(n) is int) if shape else 0
        if isinstance(statement, ast.Assign):
            value = _evaluate(statement.value, names, sizes)
            for target in statement.targets:
                keys = [*map(ast.unparse, getattr(target, "elts", [target]))]
                names.update(zip(keys, _flat([value]) if len(keys) > 1 else [value], strict=False))
    return total


def _evaluate(node: ast.AST, names: dict[str, Any], sizes: dict[ast.expr, int]) -> Any:
    """An integer, a list of them, or `None` for anything else."""
    if node in sizes:
        return sizes[node]
    if isinstance(node, ast.Constant):
        return node.value if type(node.value) is int else None
    if isinstance(node, ast.Name):
        return names.get(node.id)
    if isinstance(node, ast.Starred):
        return _evaluate(node.value, names, sizes)
    if isinstance(node, ast.Tuple | ast.List):
        return _flat([_evaluate(item, names, sizes) for item in node.elts])[:64]
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        sides = [_evaluate(side, names, sizes) for side in (node.left, node.right)]
        if all(type(side) is int and 0 < side < 1 << 64 for side in sides):
            return _OPERATORS[type(node.op)](*sides)
    return None


def _flat(values: list[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _pieces(code: str, numbers: dict[ast.expr, int]) -> list[str | int]:
    """The code between these nodes, with each node's number in its place."""
    text = code.encode()
    starts = [0, *itertools.accumulate(len(line) + 1 for line in text.split(b"\n"))]
    pieces: list[str | int] = []
    done = 0
    for node in sorted(numbers, key=lambda node: (node.lineno, node.col_offset)):
        pieces += [text[done : starts[node.lineno - 1] + node.col_offset].decode(), numbers[node]]
        done = starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
    return [*pieces, text[done:].decode()]
