"""Joining some definitions, and all that they use of a library, into the text of one module."""

import ast
import copy
from collections import defaultdict
from collections.abc import Iterable

from benchmarks.agreement.experts.libraries import Library
from benchmarks.agreement.experts.modules import Comprehension, Module, Symbol, binds

_START = "wrapper"


def bundle(library: Library, statements: list[ast.stmt], names: Iterable[str]) -> str:
    """The code that defines `names`, as `statements` would with the library installed.

    Statements that those names do not need are left out, and so are comments. The rest are
    unchanged, except that a global gets a number after its name if another module has taken it.
    """
    whole = _Bundle(library, Module(library, _START, copy.deepcopy(statements)))
    for name in names:
        whole.include(Symbol(_START, name))
    return whole.text()


class _Bundle:
    def __init__(self, library: Library, start: Module) -> None:
        self._library = library
        self._modules = {_START: start}
        self._names: dict[Symbol | str, str] = {}
        self._imports: set[str] = set()
        self._kept: dict[ast.stmt, ast.stmt] = {}
        self.uses: dict[str, list[str]] = defaultdict(list)

    def module(self, name: str) -> Module:
        if name not in self._modules:
            statements = ast.parse(self._library.source_of(name)).body
            self._modules[name] = Module(self._library, name, statements)
        return self._modules[name]

    def origin(self, symbol: Symbol) -> Symbol:
        """Where it is defined, at the end of any chain of imports."""
        module = self._library.in_place_of(symbol.module)
        imported = self.module(module).inlined.get(symbol.name)
        if imported and imported != symbol:
            return self.member(imported)
        return Symbol(module, symbol.name)

    def member(self, symbol: Symbol) -> Symbol:
        """What `from module import name` gives, which may be a module."""
        submodule = f"{symbol.module}.{symbol.name}"
        if self._library.file_of(submodule) is None:
            return self.origin(symbol)
        is_a_name = self._library.file_of(symbol.module) and symbol.module != self._library.package
        if is_a_name and self.module(symbol.module).inlined.get(symbol.name, symbol) != symbol:
            return self.origin(symbol)
        return Symbol(submodule)

    def include(self, symbol: Symbol) -> str:
        """Keep what defines it, and return its name in the bundle."""
        module = self.module(symbol.module)
        if symbol.name in module.outside:
            return self._include_import(symbol.name, module)
        if symbol.name not in module.makers:
            return symbol.name  # a builtin
        name = self._name_for(symbol, symbol.name)
        for statement in module.makers[symbol.name]:
            if statement not in self._kept:
                self._kept[statement] = copy.deepcopy(statement)
                _Linker(self, symbol.module).visit(self._kept[statement])
        return name

    def _include_import(self, name: str, module: Module) -> str:
        new_name = name
        for statement in copy.deepcopy(module.outside[name]):
            [alias] = statement.names
            is_dotted = "." in alias.name and not alias.asname
            meaning = f"import {name}" if is_dotted else ast.unparse(statement)
            new_name = self._name_for(meaning, name)
            if new_name != name:
                alias.asname = new_name
            self._imports.add(ast.unparse(statement))
        return new_name

    def _name_for(self, meaning: Symbol | str, wanted: str) -> str:
        if meaning not in self._names:
            taken = set(self._names.values())
            choices = (wanted, *(f"{wanted}_{number}" for number in range(2, len(taken) + 2)))
            self._names[meaning] = next(name for name in choices if name not in taken)
        return self._names[meaning]

    def text(self) -> str:
        modules = [self._modules[name] for name in self._in_import_order(_START, set())]
        is_lazy = any("annotations" in module.outside for module in modules)
        future = ["from __future__ import annotations"] if is_lazy else []
        statements = [s for module in modules for s in module.statements if s in self._kept]
        parts = [ast.unparse(self._kept[statement]) for statement in statements]
        return "\n\n".join(["\n".join([*future, *sorted(self._imports)]), *parts]) + "\n"

    def _in_import_order(self, name: str, seen: set[str]) -> list[str]:
        seen.add(name)
        order = []
        for used in self.uses[name]:
            if used not in seen:
                order += self._in_import_order(used, seen)
        return [*order, name]


class _Linker(ast.NodeTransformer):
    """Includes each global that a statement names, and gives it its name in the bundle."""

    def __init__(self, whole: _Bundle, module: str, local: frozenset[str] = frozenset()) -> None:
        self._whole, self._module, self._local = whole, module, local

    def _within(self, names: Iterable[str]) -> "_Linker":
        return _Linker(self._whole, self._module, self._local.union(names))

    def _symbol(self, node: ast.expr) -> Symbol | None:
        if isinstance(node, ast.Name) and node.id not in self._local:
            return self._whole.origin(Symbol(self._module, node.id))
        if isinstance(node, ast.Attribute):
            owner = self._symbol(node.value)
            if owner and not owner.name:
                return self._whole.member(Symbol(owner.module, node.attr))
        return None

    def _include(self, symbol: Symbol) -> str:
        self._whole.uses[self._module].append(symbol.module)
        return self._whole.include(symbol)

    def _renamed(self, name: str) -> str:
        return name if name in self._local else self._include(Symbol(self._module, name))

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        symbol = self._symbol(node)
        return ast.Name(self._include(symbol), node.ctx) if symbol else self.generic_visit(node)

    visit_Attribute = visit_Name

    def visit_alias(self, node: ast.alias) -> ast.AST:
        for name in binds(node):
            if self._renamed(name) != name:
                node.asname = self._renamed(name)
        return node

    def visit_Global(self, node: ast.Global) -> ast.AST:
        return ast.Global([self._renamed(name) for name in node.names])

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.name = self._renamed(node.name)
        node.decorator_list = [self.visit(decorator) for decorator in node.decorator_list]
        node.args = self.visit(node.args)
        node.returns = node.returns and self.visit(node.returns)
        declared = {name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
        local = {name for statement in node.body for name in binds(statement)} - declared
        inner = self._within([*local, *_parameters(node.args)])
        node.body = [inner.visit(statement) for statement in node.body]
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.name = self._renamed(node.name)
        node.decorator_list = [self.visit(decorator) for decorator in node.decorator_list]
        node.bases = [self.visit(base) for base in node.bases]
        for statement in node.body:
            # A method does not see the names of its class.
            if isinstance(statement, ast.FunctionDef):
                name = statement.name
                statement.name = ""
                self.visit(statement)
                statement.name = name
            else:
                self._within(binds(statement)).visit(statement)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        node.args = self.visit(node.args)
        node.body = self._within(_parameters(node.args)).visit(node.body)
        return node

    def visit_ListComp(self, node: Comprehension) -> ast.AST:
        targets = [name for loop in node.generators for name in binds(loop.target)]
        return self._within(targets).generic_visit(node)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp


def _parameters(arguments: ast.arguments) -> list[str]:
    return [node.arg for node in ast.iter_child_nodes(arguments) if isinstance(node, ast.arg)]
