"""The names in a piece of test code."""

import ast
from collections.abc import Iterable

from rewardbox_envs.code import syntax
from rewardbox_envs.code.judges.source import MODULE


class Unit:
    """Statements that stand or fall together."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self.statements = statements
        self.uses: list[ast.Name] = []
        self.variables: set[str] = set()  # assigned, or parameters
        self.declared: set[str] = set()  # defined, or imported from anywhere but the answer
        self.imported: set[str] = set()  # top-level modules
        self.called: list[str] = []  # outermost first
        self.asserts = False
        for node in (node for statement in statements for node in ast.walk(statement)):
            if not isinstance(node, ast.Constant | ast.Load):
                self._note(node)
        self.names = {use.id for use in self.uses}
        self.defines = {s.name for s in statements if isinstance(s, syntax.Definition)}
        self.only_defines = all(isinstance(s, syntax.Definition) for s in statements)

    def rename(self, old: str, new: str) -> None:
        if old in self.names:
            self.names = self.names - {old} | {new}
            for use in self.uses:
                use.id = new if use.id == old else use.id

    def _note(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self.uses.append(node)
            if not isinstance(node.ctx, ast.Load):
                self.variables.add(node.id)
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
            self.asserts |= name.startswith("assert")
            if isinstance(node.func, ast.Name):
                self.called.append(name)
        elif isinstance(node, ast.Assert | ast.Raise):
            self.asserts = True
        elif isinstance(node, ast.arg):
            self.variables.add(node.arg)
        elif isinstance(node, syntax.Definition | ast.ExceptHandler) and node.name:
            self.declared.add(node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = (getattr(node, "module", None) or alias.name).partition(".")[0]
                if module != MODULE:
                    self.imported.add(module)
                    self.declared.add(alias.asname or alias.name.partition(".")[0])


def spread(names: set[str], units: Iterable[Unit]) -> set[str]:
    """`names`, and the functions and classes that use them, directly or through one another."""
    definitions = [unit for unit in units if unit.defines]
    while more := {n for unit in definitions if unit.names & names for n in unit.defines} - names:
        names = names | more
    return names


def checkers(units: list[Unit]) -> set[str]:
    """The functions and classes that hold an assert, or call something that does."""
    return spread({name for unit in units if unit.asserts for name in unit.defines}, units)
