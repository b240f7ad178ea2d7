"""Rewriting a task's code, so that the guard sees each value before it is compared."""

import ast
from typing import Any, TypeGuard

from rewardbox_envs.python.settings import SEEN

_CONTAINERS = (ast.List, ast.Tuple, ast.Dict, ast.ListComp)
_VALUES = (ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.Await, *_CONTAINERS)
_EQUALITIES = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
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
        if is_in_a_check:
            _pair_operands(node)
    return _seen(node) if is_operand and isinstance(node, _VALUES) else node


def _seen(node: ast.expr) -> ast.Call:
    guard = ast.copy_location(ast.Name(SEEN, ast.Load()), node)
    return ast.copy_location(ast.Call(guard, [node], []), node)


def _is_seen(node: ast.expr) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == SEEN


def _pair_operands(node: ast.AST) -> None:
    """Tell the guard which two values meet, in a test of equality or as a call's first two."""
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], _EQUALITIES):
        side = "!=" if isinstance(node.ops[0], ast.NotEq) else "=="
        node.left = _as_operand(node.left, node, "left")
        node.comparators[0] = _as_operand(node.comparators[0], node, side)
    elif isinstance(node, ast.Call) and len(pair := node.args[:2]) == 2:
        is_starred = any(isinstance(argument, ast.Starred) for argument in pair)
        if all(map(_is_seen, pair)) or (_is_a_check(node) and not is_starred):
            node.args[:2] = _as_operand(pair[0], node, "left"), _as_operand(pair[1], node, "==")


def _as_operand(operand: ast.expr, comparison: ast.expr, side: str) -> ast.Call:
    call = operand if _is_seen(operand) else _seen(operand)
    place = hash((comparison.lineno, comparison.col_offset, comparison.end_col_offset or 0))
    arguments = place, side, isinstance(operand, ast.Constant)
    call.args += [ast.copy_location(ast.Constant(each), call) for each in arguments]
    return call


def _is_a_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        return str(name).startswith("assert")
    return isinstance(node, ast.Assert | ast.Compare)
