"""Telling a failure that no reply could have avoided from one that a reply's form brings about.

A known answer is often bare, as `42` is where a reply must be `{"n": 42}`. That the function fails
on it proves nothing, and a reply that could fail in the same way could choose to be `unscored`.
"""

import ast
import builtins
import inspect
from collections.abc import Callable, Sequence
from typing import Any


def is_about_the_row(
    function: Callable[..., Any], span: Sequence[int | None], has_evaluated: bool
) -> bool:
    """Whether the expression that failed reads only the row, or is a name that nothing defines.

    Args:
        function: The user's.
        span: The first and last line of that expression, and its first and last column.
        has_evaluated: Whether text was run, which might have been meant to define that name.
    """
    function = inspect.unwrap(function)
    if not inspect.isfunction(function) or not (failed := _expression_at(function, span)):
        return False
    code = function.__code__
    variables = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    names = {node.id for node in ast.walk(failed) if isinstance(node, ast.Name)}
    if isinstance(failed, ast.Name):
        return not (has_evaluated or names & variables)
    fixed = {*function.__globals__, *vars(builtins)} - variables
    return code.co_argcount > 1 and names - fixed == {code.co_varnames[1]}


def _expression_at(function: Callable[..., Any], span: Sequence[int | None]) -> ast.expr | None:
    """A `raise` is a statement, so it is never found. What led to it may be the reply."""
    try:
        module = ast.parse("".join(inspect.findsource(function)[0]))
    except (OSError, SyntaxError):
        return None
    for node in ast.walk(module):
        if isinstance(node, ast.expr) and _span_of(node) == [*span]:
            return node
    return None


def _span_of(node: ast.expr) -> list[int | None]:
    return [node.lineno, node.end_lineno, node.col_offset, node.end_col_offset]
