"""Rewriting the test modules as they are imported, so that they vouch for themselves.

Each test says whether it came to its end, whatever its runner reports. Each value that it compares
goes past `wildcards`. And `assert` becomes `raise`, which no runner or flag can switch off.
"""

from __future__ import annotations

import ast
import builtins
import sys
import traceback
from importlib.machinery import SourceFileLoader
from types import TracebackType
from typing import Any, NamedTuple

from .watch import Watch
from .wildcards import Compared

_COMPARED, _RUNNING = "@compared", "@running"  # no source can spell these
_EQUALITIES = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
_SKIPS = ("Skipped", "SkipTest", "XFailed")


class Witness:
    """Knows, apart from the runner, how each test function ended.

    Attributes:
        has_returned: For each function's name, whether it has since it was last reported.
        imported: The modules that the tests import.
    """

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.has_returned: dict[str, bool] = {}
        self.imported: set[str] = set()

    def __call__(self, name: str) -> _Running:
        return _Running(self, name)

    def install(self, loose_equality: str) -> None:
        parse, get_code = ast.parse, SourceFileLoader.get_code

        def parse_for_pytest(
            source: Any, filename: Any = "<unknown>", *more: Any, **named: Any
        ) -> Any:
            tree = parse(source, filename, *more, **named)
            is_pytest = sys._getframe(1).f_globals.get("__name__") == "_pytest.assertion.rewrite"
            return self._rewritten(tree, str(filename)) if is_pytest else tree

        def get_rewritten_code(loader: Any, name: str) -> Any:
            if self.watch.path(loader.path) not in self.watch.modules:
                return get_code(loader, name)
            tree = self._rewritten(parse(loader.get_data(loader.path), loader.path), loader.path)
            return compile(tree, loader.path, "exec", dont_inherit=True)

        ast.parse = parse_for_pytest
        SourceFileLoader.get_code = get_rewritten_code  # type: ignore[method-assign,assignment]
        vars(builtins).update({_COMPARED: Compared(self.watch, loose_equality), _RUNNING: self})

    def _rewritten(self, tree: Any, file: str) -> Any:
        path = self.watch.path(file)
        if path in self.watch.modules:
            _Rewriter(self, path).block(tree.body)
        return tree


class _Running(NamedTuple):
    witness: Witness
    name: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, trace: TracebackType | None) -> None:
        watch = self.witness.watch
        if kind is None:  # once is enough, since a decorator may try a test several times
            self.witness.has_returned[self.name] = True
        elif kind.__name__ in _SKIPS:
            paths = [watch.origin(frame.f_code) for frame, _ in traceback.walk_tb(trace)]
            if watch.is_suspect(raiser := [*filter(None, paths)][-1]):
                watch.objects("skip", raiser, raiser)


class _Rewriter:
    """It visits statements, and of expressions only those that decide a test."""

    def __init__(self, witness: Witness, path: str) -> None:
        self._witness, self._path = witness, path

    def block(self, statements: list[Any]) -> None:
        for number, node in enumerate(statements):
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                self.block(getattr(node, field, []))
            if isinstance(node, ast.Assert):
                statements[number] = self._as_raise(node)
            elif isinstance(node, (ast.Expr, ast.If, ast.Assign, ast.Return)):
                self._deciding(node.test if isinstance(node, ast.If) else node.value, node)
            elif isinstance(node, ast.Import):
                self._witness.imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                within = (f"{node.module}.{alias.name}" for alias in node.names)
                self._witness.imported.update([node.module, *within])
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                self._vouch(node)

    def _vouch(self, function: Any) -> None:
        start = int(ast.get_docstring(function, clean=False) is not None)
        if function.name.startswith("test") and (body := function.body[start:]):
            self._witness.has_returned[function.name] = False
            at = _at(body[0])
            name = ast.Constant(function.name, **at)
            running = ast.Call(ast.Name(_RUNNING, ast.Load(), **at), [name], [], **at)
            function.body[start:] = [ast.With([ast.withitem(running, None)], body, **at)]

    def _as_raise(self, node: ast.Assert) -> ast.If:
        at = _at(node)
        self._deciding(node.test, node)
        kind = ast.Name("AssertionError", ast.Load(), **at)
        error = ast.Call(kind, [node.msg] if node.msg else [], [], **at)
        return ast.If(
            ast.UnaryOp(ast.Not(), node.test, **at), [ast.Raise(error, None, **at)], [], **at
        )

    def _deciding(self, node: Any, statement: ast.stmt) -> None:
        """What is compared, or given to a call that is asserted or that stands alone."""
        if isinstance(node, ast.Compare):
            if not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
                node.left, *node.comparators = self._operands([node.left, *node.comparators], node)
        elif isinstance(node, ast.Call) and isinstance(statement, (ast.Assert, ast.Expr)):
            for argument in node.args:
                self._deciding(argument, statement)
            if len(node.args) + len(node.keywords) > 1:
                node.args = self._operands(node.args, node)
        elif isinstance(node, (ast.BoolOp, ast.UnaryOp, ast.GeneratorExp, ast.ListComp)):
            for inner in ast.iter_child_nodes(node):
                self._deciding(inner, statement)

    def _operands(self, nodes: list[Any], whole: Any) -> list[Any]:
        """The first two are shown as a pair, since one of them is likely what the test expects."""
        pair, operator = nodes[:2], getattr(whole, "ops", [ast.Eq()])[0]
        is_whole = len(pair) == 2 and not any(isinstance(node, ast.Starred) for node in pair)
        if not (is_whole and isinstance(operator, _EQUALITIES)):
            return [self._shown(node) for node in nodes]
        place = f"{self._path}:{whole.lineno}:{whole.col_offset}"
        right = "!=" if isinstance(operator, ast.NotEq) else "=="
        shown = [self._shown(pair[0], (place, "left")), self._shown(pair[1], (place, right))]
        return [*shown, *map(self._shown, nodes[2:])]

    def _shown(self, node: Any, role: Any = None) -> Any:
        if isinstance(node, (ast.Constant, ast.Starred)) and not role:
            return node
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "abs" and node.args:
            gap = node.args[0]
            if isinstance(gap, ast.BinOp):  # as in `abs(got - expected) < 1e-9`
                gap.left, gap.right = self._shown(gap.left), self._shown(gap.right)
        at = _at(node)
        place = ast.Constant(f"{self._path}:{node.lineno}:{node.col_offset}", **at)
        key: Any = ast.Tuple([place, ast.Constant(role, **at), node], ast.Load(), **at)
        key = key if sys.version_info[1] > 8 else vars(ast)["Index"](key)
        return ast.Subscript(ast.Name(_COMPARED, ast.Load(), **at), key, ast.Load(), **at)


def _at(node: ast.AST) -> dict[str, Any]:
    return {name: getattr(node, name) for name in node._attributes}
