"""Telling from a task's own code whether an answer could take over its judge."""

import ast
from collections.abc import Iterable

from rewardbox_envs.shared import syntax

_RUNS_TEXT = {"eval", "exec", "sympify", "parse_expr"}
_UNPICKLERS = {"pickle", "_pickle", "marshal", "shelve", "dill", "cloudpickle", "joblib"}
_UNSAFE_LOADS = {"read_pickle", "unsafe_load", "allow_pickle"}


def runs_what_it_is_given(statements: Iterable[ast.stmt], entry_point: str = "") -> bool:
    """Whether the code may `eval` or unpickle something that is not written in it.

    Where a value came from is not followed, so this errs towards yes.
    """
    nodes = syntax.walk(statements)
    on_literals = {
        node.func
        for node in nodes
        if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant)
    }
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)} | {entry_point}
    return any(_is_risky(node, own) for node in nodes if node not in on_literals)


def _is_risky(node: ast.AST, own: set[str]) -> bool:
    if isinstance(node, ast.Name):
        return node.id in (_RUNS_TEXT | _UNPICKLERS) - own
    if isinstance(node, ast.Attribute):
        # `model.eval()` is no such thing.
        is_builtin = isinstance(node.value, ast.Name) and "builtins" in node.value.id
        risky = _RUNS_TEXT if is_builtin else _RUNS_TEXT - {"eval", "exec"}
        return node.attr in risky | _UNSAFE_LOADS
    if isinstance(node, ast.ImportFrom):
        return node.module in _UNPICKLERS or any(a.name in _RUNS_TEXT for a in node.names)
    if isinstance(node, ast.alias):
        return node.name in _UNPICKLERS
    return isinstance(node, ast.keyword) and node.arg in _UNSAFE_LOADS
