"""What the Python in a cell is, by its syntax tree. A word in a comment or in prose is not code.

Each search for a substring here only saves the parsing of text that could not match.
"""

import ast
import functools
from collections.abc import Collection, Iterator

from rewardbox_envs.shared import syntax


def is_code(value: object) -> bool:
    """Whether it asserts or defines something. A formula such as `x = 2` is valid Python too."""
    if not isinstance(value, str) or not ("assert" in value or "def " in value):
        return False
    return any(isinstance(node, syntax.Function) or _asserts(node) for node in _nodes(value))


def is_test_code(value: object) -> bool:
    return is_code(value) and any(
        _asserts(node) or _defines(node, ("test", "check")) for node in _nodes(str(value))
    )


def has_test_functions(text: str) -> bool:
    """Whether pytest would find tests in it."""
    return "def test" in text and any(_defines(node, ("test",)) for node in _nodes(text))


def calls_any(text: str, names: Collection[str]) -> bool:
    return any(name in text for name in names) and any(_callee(n) in names for n in _nodes(text))


def defines_all(text: str, names: Collection[str]) -> bool:
    """Whether it has each of these functions at its top level."""
    if not all(name in text for name in names):
        return False
    return all(syntax.signature(_statements(text), name) for name in names)


def _asserts(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or _callee(node).startswith("assert")


def _defines(node: ast.AST, prefixes: tuple[str, ...]) -> bool:
    return isinstance(node, syntax.Function) and node.name.startswith(prefixes)


def _callee(node: ast.AST) -> str:
    called = node.func if isinstance(node, ast.Call) else None
    return getattr(called, "id", "") or getattr(called, "attr", "")


def _nodes(text: str) -> Iterator[ast.AST]:
    return ast.walk(ast.Module(_statements(text), []))


# One cell is asked several questions in a row.
_statements = functools.lru_cache(maxsize=1)(syntax.parse_leniently)
