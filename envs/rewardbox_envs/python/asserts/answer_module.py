"""The module under whose name test code imports the answer."""

import ast
import sys
from collections.abc import Collection

from rewardbox_envs.python import libraries
from rewardbox_envs.python.asserts.helper_owners import STANDARD_NAMES, Problem
from rewardbox_envs.python.judging.loading import MODULE
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.units import Unit, callee


def infer(units: list[Unit], problem: Problem) -> str:
    """The imported module that stands for the answer, if one does and is not `solution`."""
    others = {*sys.stdlib_module_names, "pytest", *problem.own_modules}
    modules = {module for unit in units for module in unit.imported} - others
    if not modules:
        return ""
    reference = Unit(problem.reference)
    for module in sorted(modules - reference.imported):
        taken = _taken_from(module, units)
        if problem.entry_point in taken or taken & problem.defined:
            return module
    # Failing that, the tests must reach the answer somehow, and may have no other way.
    bound = {name for unit in units for name in unit.binds}
    unknown = {name for unit in units for name in unit.globals} - bound - STANDARD_NAMES
    absent = [
        module for module in modules - reference.imported if not libraries.is_installed(module)
    ]
    if len(absent) == 1 and (not unknown or "*" in _taken_from(absent[0], units)):
        return absent[0]
    return ""


def rename(units: list[Unit], module: str) -> list[Unit]:
    """The units, importing `solution` where they did that module."""
    for node in _nodes([unit for unit in units if module in unit.imported]):
        if isinstance(node, ast.ImportFrom) and node.module == module:
            node.module, node.level = MODULE, 0
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name == module:
                    alias.name, alias.asname = MODULE, alias.asname or module
    return [Unit(unit.statements) if module in unit.imported else unit for unit in units]


def called_through_it(units: list[Unit]) -> set[str]:
    """The names in calls such as `solution.twice(2)`."""
    users = [unit for unit in units if MODULE in unit.globals]
    calls = (node for node in _nodes(users) if isinstance(node, ast.Call))
    return {callee(call) for call in calls if isinstance(call.func, ast.Attribute)} - {""}


def without(names: Collection[str], units: list[Unit]) -> list[Unit]:
    """The units, changed so that they take none of these names from the answer's module."""
    for node in _nodes(units):
        if isinstance(node, ast.ImportFrom) and node.module == MODULE:
            for alias in node.names:
                if alias.name in names:
                    alias.name, alias.asname = "__name__", "_"  # an import cannot be empty
        elif isinstance(node, ast.Call) and callee(node) in names:
            node.func = ast.copy_location(ast.Name(callee(node), ast.Load()), node.func)
    return [Unit(unit.statements) for unit in units]


def aliases(units: list[Unit]) -> dict[str, str]:
    """For each name that the tests give to something of the answer's, what the answer calls it."""
    statements = (statement for unit in units for statement in unit.statements)
    imports = [s for s in statements if isinstance(s, ast.ImportFrom | ast.Import)]
    return {
        alias.asname or alias.name: alias.name
        for statement in imports
        for alias in statement.names
        if MODULE in (getattr(statement, "module", None), alias.name)
    }


def _nodes(units: list[Unit]) -> list[ast.AST]:
    return syntax.walk(statement for unit in units for statement in unit.statements)


def _taken_from(module: str, units: list[Unit]) -> set[str]:
    nodes = _nodes(units)
    names: set[str] = set()
    local_names = set()
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == module:
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.alias) and node.name == module:
            local_names.add(node.asname or module)
    attributes = (node for node in nodes if isinstance(node, ast.Attribute))
    return names | {
        node.attr for node in attributes if getattr(node.value, "id", "") in local_names
    }
