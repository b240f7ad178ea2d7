"""What test code uses without defining it, and where each such name comes from.

Left to the answer, it could bring its own `isclose` or `is_same_list`, and so decide the check.
"""

import ast
import builtins
import re
import sys
from collections.abc import Set
from importlib import resources
from typing import NamedTuple

from rewardbox_envs.python.asserts.flows import Flows
from rewardbox_envs.python.judging.nodes import CLASSES
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.units import Unit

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
    """The unknown names that judge what the task asks for, and are no part of it.

    Such a function is given a result of the answer's, or makes what a result is compared with. The
    problem's text can leave one to the answer only if the tests put that one to the test too.
    """
    declared = {problem.entry_point, "Solution", *problem.stubs}
    names = (unknown - STANDARD_NAMES) | (unknown & declared)
    asked = (names & declared) | _parameter_of_check(statements)
    if names <= asked or len(names | asked) == 1:
        return set()
    flows, open_names = Flows(statements), names - asked
    defined = {s.name: s for s in problem.reference if isinstance(s, syntax.Definition)}
    classes = {
        n for n in names if n[0].isupper() and not isinstance(defined.get(n), syntax.Function)
    }
    shown = set(filter(problem.shows_as_code, open_names))
    likely = shown
    if not (asked or shown - classes):
        likely = shown | (open_names & problem.defined if problem.reference else open_names)
    functions = names - classes
    judges = set()
    for name in likely & functions:
        others = (asked | (likely & functions)) - {name}
        # With no entry point, any other function may be the one that is asked for.
        sources = others if asked else functions - {name}
        is_judging = flows.judging({name}, others) or name in flows.given_results_of(sources)
        if is_judging and not flows.is_tested(name, sources):
            judges.add(name)
    if judges and not asked and likely & functions <= judges:
        raise ValueError(
            f"the tests use {' and '.join(sorted(judges))} to judge another function: "
            "set entry_point to the one that the answer defines"
        )
    asked |= likely - judges
    # A class is the answer's, as a `Node` is, unless a result goes straight to it in a check.
    checkers = flows.checking_classes((classes & problem.defined) - asked, asked)
    return checkers | flows.judging(functions - asked, asked)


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
