"""What the top level of one module defines and imports. None of it is run."""

import ast
import importlib.util
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.agreement.experts.libraries import Library

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Import = ast.Import | ast.ImportFrom


class Symbol(NamedTuple):
    """A name at the top level of a module, or the module itself if the name is empty."""

    module: str
    name: str = ""


class Module(ast.NodeTransformer):
    """A module, with its imports from the library taken out wherever they stood.

    Attributes:
        inlined: What each name that it imports from the library stands for.
        outside: For each name that it always imports from elsewhere, the statements that do so.
        makers: For each other name, the statements that bind it or change its value.
    """

    def __init__(self, library: Library, name: str, statements: list[ast.stmt]) -> None:
        self._library = library
        is_package = (library.file_of(name) or "").endswith("__init__.py")
        self._package = name if is_package else name.rpartition(".")[0]
        self.inlined: dict[str, Symbol] = {}
        self.outside: dict[str, list[Import]] = defaultdict(list)
        self.makers: dict[str, list[ast.stmt]] = defaultdict(list)
        self.statements: list[ast.stmt] = [self.visit(s) for s in statements if not _is_main(s)]
        bound = {name for s in self.statements if not isinstance(s, Import) for name in binds(s)}
        for statement in self.statements:
            if isinstance(statement, Import):
                self._add_import(statement, bound)
            else:
                for each in {*binds(statement), *_changes(statement)} & bound:
                    self.makers[each].append(statement)

    def _add_import(self, statement: Import, bound_otherwise: set[str]) -> None:
        for alias in statement.names:
            name = alias.asname or alias.name.partition(".")[0]
            if name in bound_otherwise:
                self.makers[name].append(statement)
            elif isinstance(statement, ast.Import):
                self.outside[name].append(ast.Import([alias]))
            else:
                self.outside[name].append(ast.ImportFrom(statement.module, [alias], 0))

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        module = importlib.util.resolve_name("." * node.level + (node.module or ""), self._package)
        if not self._library.owns(module):
            return node
        for alias in node.names:
            self.inlined[alias.asname or alias.name] = Symbol(module, alias.name)
        return ast.Pass()


def binds(node: ast.AST) -> Iterator[str]:
    """The names that this code binds in the scope where it stands."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.alias) and (node.asname or "." not in node.name):
        yield node.asname or node.name
    elif not isinstance(node, Comprehension | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from binds(child)


def _changes(node: ast.AST) -> Iterator[str]:
    """The `x` of `x.append(1)`, `x[0] = 1` and `x.y = 1`."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        if isinstance(node.value.func, ast.Attribute):
            yield ast.unparse(node.value.func.value)
    elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
        yield ast.unparse(node.value)
    elif not isinstance(node, ast.FunctionDef | ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from _changes(child)


def _is_main(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"
