"""Rewriting a task's code, so that the guard sees each value before it is compared."""

import ast
from typing import Any

from rewardbox_envs.python.settings import SEEN

_CONTAINERS = (ast.List, ast.Tuple, ast.Dict, ast.ListComp)
_VALUES = (ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.Await, *_CONTAINERS)
_OPERANDS = {"left", "right", "comparators", "args"}
_LEAVES = (ast.Constant, ast.Name, str, int, type(None))


def shown(statements: list[ast.stmt]) -> list[ast.stmt]:
    """The statements themselves are left as they are, since tasks share some."""
    rewritten: list[ast.stmt] = _rewritten(statements, False, False)
    return rewritten


def _rewritten(node: Any, is_in_a_check: bool, is_operand: bool) -> Any:
    if isinstance(node, list):
        return [_rewritten(item, is_in_a_check, is_operand) for item in node]
    if isinstance(node, ast.AST) and node._fields and not isinstance(node, _LEAVES):
        is_in_a_check = is_in_a_check or _is_a_check(node)
        fields = {
            name: _rewritten(value, is_in_a_check, is_in_a_check and name in _OPERANDS)
            for name, value in ast.iter_fields(node)
        }
        node = type(node)(**vars(node) | fields)
    if not (is_operand and isinstance(node, _VALUES)):
        return node
    guard = ast.copy_location(ast.Name(SEEN, ast.Load()), node)
    return ast.copy_location(ast.Call(guard, [node], []), node)


def _is_a_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        return str(name).startswith("assert")
    return isinstance(node, ast.Assert | ast.Compare)
