"""What test code uses without defining it, and where each such name comes from.

Left to the answer, it could bring its own `isclose` or `is_same_list`, and so decide the check.
"""

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Set
from importlib import resources
from typing import NamedTuple

from rewardbox_envs.python.judging.loading import MODULE
from rewardbox_envs.python.judging.nodes import CLASSES
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.units import Unit, callee

STANDARD_NAMES = {*vars(builtins), *sys.stdlib_module_names, "__file__", "__name__"}
NODE_HELPERS = ("list_node", "tree_node", "is_same_list", "is_same_tree")

# Tests often use these without importing them.
_CUSTOMARY_IMPORTS = {
    "np": "import numpy as np",
    "numpy": "import numpy",
    "pytest": "import pytest",
    "isclose": "from math import isclose",
}


class Problem(NamedTuple):
    """What a task says besides its tests.

    Attributes:
        words: Its text.
        own_modules: The modules among its files.
        helpers: The finished parts of its starter code.
        stubs: The functions and classes that its starter code has.
    """

    words: str
    reference: list[ast.stmt]
    helpers: list[ast.stmt]
    own_modules: set[str]
    entry_point: str = ""
    module_name: str = ""
    leetcode: bool = False
    stubs: Set[str] = frozenset()

    @property
    def defined(self) -> set[str]:
        """The functions and classes of the reference."""
        return {s.name for s in self.reference if isinstance(s, syntax.Definition)}

    def shows_as_code(self, name: str) -> bool:
        return bool(re.search(rf"\b{name}\(|`{name}`", self.words))


def deciding_names(statements: list[ast.stmt], unknown: set[str], problem: Problem) -> set[str]:
    """The unknown functions that judge what the task asks for, and are no part of it.

    Such a function is given a result of the answer's, or makes what a result is compared with. The
    problem's text can leave one to the answer only if the tests hold it to values of their own.
    """
    defined = {s.name: s for s in problem.reference if isinstance(s, syntax.Definition)}
    classes = {
        n for n in unknown if n[0].isupper() and not isinstance(defined.get(n), syntax.Function)
    }
    declared = {problem.entry_point, "Solution", *problem.stubs}
    functions = (unknown - STANDARD_NAMES - classes) | (unknown & declared)
    asked = (functions & declared) | _parameter_of_check(statements)
    likely = set(filter(problem.shows_as_code, functions - asked))
    if not (asked or likely):
        likely = unknown & problem.defined
    if functions <= asked or len(functions | asked | likely) == 1:
        return set()
    nodes = syntax.walk(statements)
    judges = {
        name
        for name in likely & functions
        if (others := (asked | likely) - {name})
        and not _is_held_to_values(name, others, nodes)
        and _judging({name}, others, nodes)
    }
    if judges and not (asked or likely - judges):
        raise ValueError(
            f"the tests compare {' and '.join(sorted(judges))} only with each other: "
            "set entry_point to the one that the answer defines"
        )
    asked |= likely - judges
    return _judging(functions - asked, asked, nodes)


def _judging(candidates: set[str], asked: set[str], nodes: list[ast.AST]) -> set[str]:
    if not candidates:
        return set()
    results = _holders_of(asked, nodes)
    given_results = {
        callee(call)
        for call in nodes
        if isinstance(call, ast.Call) and callee(call) in candidates
        if any(results & _names_in(each) for each in [*call.args, *call.keywords])
    }
    expected = {name for side in _compared_with(results, nodes) for name in _names_in(side)}
    return given_results | {name for name in candidates if expected & _holders_of({name}, nodes)}


def _is_held_to_values(name: str, others: set[str], nodes: list[ast.AST]) -> bool:
    """Whether a function that always returns `True` fails some check, whatever the others do."""
    sides = _compared_with(_holders_of({name}, nodes), nodes)
    theirs = _holders_of(others, nodes)
    return any(getattr(s, "value", None) is not True and not theirs & _names_in(s) for s in sides)


def definitions(deciding: set[str], unknown: set[str], problem: Problem) -> list[Unit]:
    """The deciding names that the reference or LeetCode has, with what they use in turn."""
    wanted = set(deciding)
    if problem.leetcode:
        wanted |= unknown & {*NODE_HELPERS, *CLASSES}
    if not wanted:
        return []
    ours = (resources.files(__package__) / "leetcode_helpers.py").read_text()
    offered = {
        name: Unit([statement])
        for statement in [*syntax.parse(ours, "a helper"), *problem.reference]
        if (name := _name_defined_by(statement))
    }
    answers_own = (unknown - wanted) | {problem.entry_point}
    pending = list(wanted)
    while pending:
        if unit := offered.get(pending.pop()):
            more = (unit.globals & offered.keys()) - answers_own - wanted
            wanted |= more
            pending += more
    return [unit for name, unit in offered.items() if name in wanted]


def imports(unknown: set[str], problem: Problem) -> Unit:
    """The imports that the tests rely on: the reference's, and the customary ones."""
    unknown = unknown - problem.defined
    lines = {name: line for name, line in _CUSTOMARY_IMPORTS.items() if name in unknown}
    for statement in problem.reference:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
            for alias in statement.names:
                if (name := alias.asname or alias.name.partition(".")[0]) in unknown:
                    lines[name] = f"{origin}import {ast.unparse(alias)}"
    return Unit(syntax.parse("\n".join(lines.values()), "an import") if lines else [])


def _name_defined_by(statement: ast.stmt) -> str | None:
    """That of a function, a class or a constant."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            is_constant = not any(isinstance(n, ast.Call | ast.Name) for n in ast.walk(value))
            return name if is_constant else None
    return statement.name if isinstance(statement, syntax.Definition) else None


def _parameter_of_check(statements: list[ast.stmt]) -> set[str]:
    checks = [s for s in statements if isinstance(s, ast.FunctionDef) and s.name == "check"]
    return {parameter.arg for check in checks for parameter in check.args.args[:1]}


def _names_in(node: ast.AST) -> set[str]:
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return (names | {callee(part) for part in parts if isinstance(part, ast.Call)}) - {"", MODULE}


def _holders_of(names: set[str], nodes: list[ast.AST]) -> set[str]:
    """The names, and the variables that are given something made with them or changed by them."""
    holders = set(names)
    for node in sorted(nodes, key=lambda node: getattr(node, "lineno", 0)):
        match node:
            case ast.Assign(targets=targets, value=value) if holders & _names_in(value):
                holders.update(*map(_names_in, targets))
            case ast.For(target=target, iter=value) if holders & _names_in(value):
                holders |= _names_in(target)
            case ast.Expr(value=ast.Call() as call) if callee(call) in names:
                holders |= {each.id for each in call.args if isinstance(each, ast.Name)}
    return holders


def _compared_with(results: set[str], nodes: list[ast.AST]) -> Iterator[ast.expr]:
    """The other side of each comparison that has a result on one side."""
    for node in nodes:
        match node:
            case ast.Compare(left=left, comparators=[right]):
                sides = [left, right]
            case (
                ast.Assert(test=ast.UnaryOp(op=ast.Not(), operand=left))
                | ast.Call(func=ast.Attribute(attr="assertFalse"), args=[left, *_])
            ):
                sides = [left, ast.Constant(False)]
            case ast.Call(func=ast.Attribute(attr=method), args=[left, right, *_]):
                sides = [left, right] if method.startswith("assert") else []
            case _:
                sides = []
        others = [side for side in sides if not results & _names_in(side)]
        if len(others) == 1:
            yield others[0]
