"""What test code uses without defining it, and where each such name comes from.

Left to the answer, it could bring its own `isclose` or `is_same_list`, and so decide the check.
"""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple

from rewardbox_envs.code import syntax
from rewardbox_envs.code.judges.nodes import CLASSES
from rewardbox_envs.code.units import Unit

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
        words: All that the model is shown of it.
        own_modules: The modules among its files.
        helpers: The finished parts of its starter code.
    """

    words: str
    reference: list[ast.stmt]
    helpers: list[ast.stmt]
    own_modules: set[str]
    entry_point: str = ""
    module_name: str = ""
    leetcode: bool = False

    @property
    def defined(self) -> set[str]:
        """The functions and classes of the reference."""
        return {s.name for s in self.reference if isinstance(s, syntax.Definition)}

    def mentions(self, name: str) -> bool:
        return name == self.entry_point or bool(re.search(rf"\b{name}\b", self.words))

    def asks_for(self, name: str) -> bool:
        """Whether it gives a name as code, and not as what may be just a word."""
        is_shown = re.search(rf"\b{name}\(|`{name}`|\bclass {name}\b", self.words)
        return name in (self.entry_point, "Solution") or bool(is_shown)


def deciding_names(statements: list[ast.stmt], unknown: set[str], problem: Problem) -> set[str]:
    """The unknown functions that judge what the task asks for, and are no part of it."""
    unknown = unknown - STANDARD_NAMES
    unasked = {name for name in unknown if not problem.mentions(name) and not name[0].isupper()}
    if not unasked:
        return set()
    nodes = [node for statement in statements for node in ast.walk(statement)]
    asked = set(filter(problem.asks_for, unknown)) | _parameter_of_check(statements)
    if not asked:  # then the reference shows what is asked for
        asked, unasked = unknown & problem.defined, unasked - problem.defined
    results = _holders_of(asked, nodes)
    deciding = set()
    for sides in _compared(nodes):
        are_results = [not results.isdisjoint(_names_in(side)) for side in sides]
        for side, is_result in zip(sides, are_results, strict=True):
            # `same(f(1), 2)` compares, and `f(1) == built(2)` makes the expected value.
            decides = is_result if len(sides) == 1 else any(are_results) and not is_result
            if decides and isinstance(side, ast.Call):
                deciding.add(getattr(side.func, "id", ""))
    return deciding & unasked


def definitions(deciding: set[str], unknown: set[str], problem: Problem) -> list[Unit]:
    """Those that the reference has, or LeetCode, with what they use in turn."""
    wanted = set(deciding)
    if problem.leetcode:
        wanted |= unknown & {*NODE_HELPERS, *CLASSES}
    if not wanted:
        return []
    ours = (resources.files(__package__) / "leetcode_helpers.py").read_text()
    offered = {
        statement.name: Unit([statement])
        for statement in [*syntax.parse(ours, "a helper"), *problem.reference]
        if isinstance(statement, syntax.Definition)
    }
    answers_own = unknown - wanted | {problem.entry_point}
    pending = list(wanted)
    while pending:
        if unit := offered.get(pending.pop()):
            more = unit.globals & offered.keys() - answers_own - wanted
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


def _parameter_of_check(statements: list[ast.stmt]) -> set[str]:
    checks = [s for s in statements if isinstance(s, ast.FunctionDef) and s.name == "check"]
    return {parameter.arg for check in checks for parameter in check.args.args[:1]}


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _holders_of(names: set[str], nodes: list[ast.AST]) -> set[str]:
    """Those names, and the variables that are assigned something made with them."""
    holders = set(names)
    assignments = [node for node in nodes if isinstance(node, ast.Assign)]
    for node in sorted(assignments, key=lambda node: node.lineno):
        if holders & _names_in(node.value):
            holders.update(*map(_names_in, node.targets))
    return holders


def _compared(nodes: list[ast.AST]) -> Iterator[list[ast.expr]]:
    """For each check, the two values that it compares, or the one whose truth it takes."""
    for node in nodes:
        match node:
            case (
                ast.Assert(test=ast.Compare(left=left, comparators=[right]))
                | ast.Call(
                    func=ast.Attribute(attr="assertEqual" | "assertIs"), args=[left, right, *_]
                )
            ):
                is_truth = isinstance(right, ast.Constant) and isinstance(right.value, bool)
                yield [left] if is_truth else [left, right]
            case (
                ast.Assert(test=ast.UnaryOp(operand=value))
                | ast.Assert(test=value)
                | ast.Call(func=ast.Attribute(attr="assertTrue" | "assertFalse"), args=[value, *_])
            ):
                yield [value]
            case ast.Call(func=ast.Name(id=name)) if name.startswith("assert"):
                yield [node]
