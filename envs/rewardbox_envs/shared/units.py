"""The names in a piece of a task's own code."""

import ast
from collections import deque
from collections.abc import Iterable

from rewardbox.sandbox.judging import ANSWER_FILE
from rewardbox_envs.shared import syntax

_ANSWERS_MODULE = ANSWER_FILE.removesuffix(".py")
_SCOPES = (
    syntax.Definition | ast.Lambda | ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp
)
_IMPORTERS = ("__import__", "import_module")


class _Scope:
    def __init__(self, outer: "_Scope | None", is_class: bool = False) -> None:
        self.outer, self.is_class = outer, is_class
        self.bound: set[str] = set()
        self.globals: set[str] = set()

    def hides(self, name: str) -> bool:
        """Whether, here, a name means something other than the module's."""
        scope = self
        while scope.outer and name not in scope.globals:
            if name in scope.bound and (scope is self or not scope.is_class):
                return True
            scope = scope.outer
        return False


class Unit:
    """Statements that stand or fall together."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self.statements = statements
        self.variables: set[str] = set()  # assigned, or parameters, in any scope
        self.imported: set[str] = set()  # top-level modules
        self.imported_parts: set[str] = set()  # each name in an import of any form
        self.attributes: set[str] = set()
        self.called: list[str] = []  # outermost first
        self.asserts = False
        self._names: list[tuple[ast.Name, _Scope]] = []
        module = self._walk()
        self.names = {name.id for name, _ in self._names}
        # Those of the module, as against a function's own.
        self.uses = [name for name, scope in self._names if not scope.hides(name.id)]
        self.globals = {use.id for use in self.uses}
        self.assigned = {use.id for use in self.uses if not isinstance(use.ctx, ast.Load)}
        self.binds = module.bound | self.assigned  # not what it imports from the answer
        self.defines = {s.name for s in statements if isinstance(s, syntax.Definition)}
        self.only_defines = all(isinstance(s, syntax.Definition) for s in statements)

    @property
    def mentions(self) -> set[str]:
        return self.names | self.attributes | self.imported_parts

    def rename(self, old: str, new: str) -> None:
        """Rename one of the module's names."""
        if old in self.globals:
            for use in self.uses:
                use.id = new if use.id == old else use.id
            self.names = {name.id for name, _ in self._names}
            self.globals = self.globals - {old} | {new}

    def _walk(self) -> _Scope:
        module = _Scope(None)
        for statement in self.statements:
            pending: deque[tuple[ast.AST, _Scope]] = deque([(statement, module)])
            while pending:
                node, scope = pending.popleft()
                self._note(node, scope)
                if isinstance(node, _SCOPES):
                    scope = _Scope(scope, isinstance(node, ast.ClassDef))
                for child in ast.iter_child_nodes(node):
                    if not isinstance(child, ast.Constant | ast.Load):
                        pending.append((child, scope))
        return module

    def _note(self, node: ast.AST, scope: _Scope) -> None:
        if isinstance(node, ast.Name):
            self._names.append((node, scope))
            if not isinstance(node.ctx, ast.Load):
                self.variables.add(node.id)
                scope.bound.add(node.id)
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
            self.asserts |= name.startswith("assert")
            if name in _IMPORTERS and node.args and isinstance(node.args[0], ast.Constant):
                self.imported_parts.update(str(node.args[0].value).split("."))
            if callee(node):
                self.called.append(name)
        elif isinstance(node, ast.Attribute):
            self.attributes.add(node.attr)
        elif isinstance(node, ast.Assert | ast.Raise):
            self.asserts = True
        elif isinstance(node, ast.arg):
            self.variables.add(node.arg)
            scope.bound.add(node.arg)
        elif isinstance(node, syntax.Definition | ast.ExceptHandler) and node.name:
            scope.bound.add(node.name)
        elif isinstance(node, ast.Global):
            scope.globals.update(node.names)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
                self.imported_parts.update(parts)
                module = parts[0]
                if module != _ANSWERS_MODULE:
                    self.imported.add(module)
                    scope.bound.add(alias.asname or alias.name.partition(".")[0])


def callee(call: ast.Call) -> str:
    """The name that is called, bare or as an attribute of the answer's module."""
    match call.func:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id=owner), attr=name) if owner == _ANSWERS_MODULE:
            return name
    return ""


def spread(names: set[str], units: Iterable[Unit]) -> set[str]:
    """`names`, and the functions and classes that use them, directly or through one another."""
    definitions = [unit for unit in units if unit.defines]
    while more := {n for unit in definitions if unit.names & names for n in unit.defines} - names:
        names = names | more
    return names


def checkers(units: list[Unit]) -> set[str]:
    """The functions and classes that hold an assert, or call something that does."""
    return spread({name for unit in units if unit.asserts for name in unit.defines}, units)
