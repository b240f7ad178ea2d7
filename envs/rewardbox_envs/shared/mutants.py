"""Small changes to a Python reference, for the audit. Each leaves the rest of its text alone."""

import ast
import copy
import itertools
import random
from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

from rewardbox import Environment
from rewardbox.authoring import Mutant, Probes, fenced
from rewardbox_envs.shared import syntax

Task = TypeVar("Task", bound=Environment)

# Many mutants loop, and only whether each passes matters.
_HASTY = {"timeout": "auto", "scoring": "all", "efficiency": False}
_OPERATORS: dict[type[ast.AST], list[type]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
_CALLS = {"min": "max", "max": "min", "any": "all", "all": "any", "sorted": "list"}
_TIDYING = {"lower", "upper", "strip"}
_LARGEST_NUMBER = 10**6  # a larger one is a modulus or stands for infinity


class MutantProbes(Probes[Task]):
    """The probes of a kind whose reference is Python."""

    def as_reply(self, answer: str) -> str:
        return fenced(answer)

    def mutants(self, most: int) -> list[Mutant]:
        return mutants_of(self._code, self._continued(), most)

    def for_mutants(self) -> Environment:
        return self.task.replace(**{name: _HASTY[name] for name, _ in self.task if name in _HASTY})

    @cached_property
    def _code(self) -> str:
        return (self.task.extract(self.task.reference or "") or "").replace("\r\n", "\n")

    def _continued(self) -> str:
        """The code that the reference goes on from."""
        return ""


def is_python(source: str) -> bool:
    try:
        syntax.parse(source, "it")
    except ValueError:
        return False
    return True


def mutants_of(reference: str, starter: str, most: int, only_kernels: bool = False) -> list[Mutant]:
    """Up to `most`, and always the same ones. `starter` is what the reference goes on from."""
    if not is_python(starter + reference):
        return []
    source, statements = (starter + reference).encode(), syntax.parse(starter + reference, "it")
    line_starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
    skipped_lines, skipped_bytes = starter.count("\n"), len(starter.encode())
    roots = [s for s in statements if not only_kernels or getattr(s, "decorator_list", None)]
    changes = [
        (node, changed)
        for root in roots
        for node in _walk(root)
        for changed in _changes(node)
        # Most of a kernel's constants are sizes and padding, which may be anything.
        if node.lineno > skipped_lines and not (only_kernels and isinstance(node, ast.Constant))
    ]
    chosen = sorted(random.Random(0).sample(range(len(changes)), min(most, len(changes))))
    mutants = []
    for node, changed in (changes[number] for number in chosen):
        start = line_starts[node.lineno - 1] + node.col_offset
        end = line_starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        old, new = ast.unparse(node), ast.unparse(changed)
        is_simple = isinstance(changed, ast.stmt | ast.Name | ast.Call) or new.isalnum()
        text = new if is_simple else f"({new})"
        code = (source[skipped_bytes:start] + text.encode() + source[end:]).decode()
        mutants.append(
            Mutant(f"`{old:.60}` to `{new:.60}` on line {node.lineno - skipped_lines}", code)
        )
    return mutants


def _walk(root: ast.stmt) -> Iterator[ast.expr | ast.stmt]:
    """Not into f-strings, whose positions are unreliable, nor into a reference's own checks."""
    pending: list[ast.AST] = [root]
    for node in pending:
        if not isinstance(node, ast.JoinedStr | ast.Assert | ast.Raise | ast.arguments):
            pending += ast.iter_child_nodes(node)
            if isinstance(node, ast.expr | ast.stmt):
                yield node


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op):
            yield from (_with(node, op=other()) for other in _OPERATORS.get(type(op), []))
        case ast.Compare(ops=[first, *rest]):
            for other in _OPERATORS.get(type(first), []):
                yield _with(node, ops=[other(), *rest])
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)) if value < _LARGEST_NUMBER:
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Call(func=ast.Name(id=name)) if name in _CALLS:
            yield _with(node, func=ast.Name(_CALLS[name]))
        case ast.Call(func=ast.Name(id="abs"), args=[operand]):
            yield operand
        case ast.Call(func=ast.Attribute(value=text, attr=name), args=[]) if name in _TIDYING:
            yield text
        case ast.Return() | ast.Break() | ast.Continue() | ast.Expr(value=ast.Call()):
            yield ast.Pass()


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
