"""The project's own functions that its tests compare with. An answer's edits to them are undone.

Only the task's files are parsed, and never the answer's, which could crash the parser.
"""

import ast
import builtins
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

# As in `django/test/utils.py`, `xarray/testing.py` and `sympy/utilities/pytest.py`.
_FOR_TESTING = re.compile(r"(?:^|[/_])(?:py|unit)?test(?:ing|_?utils?|cases?)?(?:/|\.py$)")
_ASSERTS = re.compile(r"_?(?:assert|fail$)", re.I)
_DEFINITION = re.compile(r"^\s*(?:def|class) (\w+)", re.M)
_ONLY_COMPARE = {*vars(builtins), "math", "numpy", "np", "isclose", "allclose"}


class Helpers(NamedTuple):
    """What one file holds.

    Attributes:
        functions: The text of each helper, by its name.
        is_all: The tests use the file for nothing else, and the real change leaves it alone.
    """

    functions: dict[str, str]
    is_all: bool


def helpers_in(path: str, text: str, used: set[str], real: Mapping[str, str]) -> Helpers:
    """`used` has the words in the tests, and `real` has the files after the real change."""
    named = set(_DEFINITION.findall(text)) & used if path.endswith(".py") else set()
    if not named:
        return Helpers({}, is_all=False)
    lines, functions = text.split("\n"), {}
    for node in _statements(text):
        if isinstance(node, ast.FunctionDef) and node.name in named and _only_compares(node):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            source = "\n".join(lines[first - 1 : node.end_lineno])
            if f"{source}\n" in f"{real.get(path, text)}\n" and _ends_so(source, real.get(path)):
                functions[node.name] = source
    is_for_testing = _FOR_TESTING.search(path) and not any(map(_FOR_TESTING.search, real))
    is_all = path not in real and bool(is_for_testing or named == functions.keys())
    return Helpers(functions, is_all)


def words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text)}


def _ends_so(source: str, after: str | None) -> bool:
    """Whether the real change has added no lines to the end of a function."""
    return after is None or not re.search(re.escape(source) + r"\n\s*[ \t]\S", after)


def _statements(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def _only_compares(function: ast.FunctionDef) -> bool:
    """Whether it takes two values, and does nothing but assert about them or say if they agree."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)]
    alone = [
        n.value for n in nodes if isinstance(n, ast.Expr) and not isinstance(n.value, ast.Constant)
    ]
    if len(parameters) < 2 or not all(isinstance(n, ast.Name | ast.Tuple) for n in stores):
        return False
    if not all(map(_asserts, alone)) or any(isinstance(node, ast.Global) for node in nodes):
        return False
    returned = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    if not returned:
        return any(map(_asserts, nodes))
    # One that asks the project is what the tests are about. This one cannot hold the bug.
    names = {node.id for node in nodes if isinstance(node, ast.Name) and not node.id.isupper()}
    local = parameters | {node.id for node in stores if isinstance(node, ast.Name)}
    return names <= local | _ONLY_COMPARE and all(map(_is_a_verdict, returned))


def _asserts(node: ast.AST) -> bool:
    if isinstance(node, ast.Raise):
        return "AssertionError" in ast.unparse(node)
    return isinstance(node, ast.Assert) or bool(_ASSERTS.match(_called(node)))


def _is_a_verdict(node: ast.expr) -> bool:
    if isinstance(node, ast.Compare):  # `a == b`, or a gap within a tolerance
        return isinstance(node.ops[0], ast.Eq) or _called(node.left) == "abs"
    return _called(node) in ("isclose", "allclose")


def _called(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
