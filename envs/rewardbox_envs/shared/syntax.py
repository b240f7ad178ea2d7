"""Reading a task's own code. It is parsed and compiled here, and runs only in the sandbox."""

import ast
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import CodeType

from rewardbox.authoring import parse_python

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_FILE = "<task>"

# Datasets are full of "\d" and `is 1`, which are no news to whoever is training on them.
warnings.filterwarnings("ignore", module=_FILE)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise ValueError(f"{what} is not valid Python: {error.msg} (line {error.lineno})") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"{what} is not valid Python: {error!r}") from None


def parse(source: str, what: str) -> list[ast.stmt]:
    with _reading(what):
        return parse_python(source).body


def to_code(statements: list[ast.stmt], what: str) -> CodeType:
    with _reading(what):
        return compile(ast.Module(statements, []), _FILE, "exec", dont_inherit=True, optimize=0)


def parse_leniently(source: str) -> list[ast.stmt]:
    """Parse code that may stop where a body should begin. If it is not Python, give nothing."""
    last_line = source.rstrip().rpartition("\n")[2]
    body = last_line[: len(last_line) - len(last_line.lstrip())] + " " * 8 + "pass"
    for attempt in (source, f"{source.rstrip()}\n{body}", textwrap.dedent(source)):
        try:
            return parse(attempt, "code")
        except ValueError:
            continue
    return []


def walk(roots: Iterable[ast.AST]) -> list[ast.AST]:
    """These nodes, and all that they hold."""
    return [node for root in roots for node in ast.walk(root)]


def imported_modules(source: str) -> set[str]:
    """The modules that some code imports, at any depth. The code may be unfinished."""
    modules: set[str] = set()
    for node in walk(parse_leniently(source)):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module)
    return modules


def needed_modules(statements: Iterable[ast.AST]) -> set[str]:
    """The top-level modules that some code imports, other than under a `try` or an `if`."""
    modules: set[str] = set()
    for node in statements:
        if isinstance(node, ast.Import):
            modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module.partition(".")[0])
        elif isinstance(node, ast.stmt) and not isinstance(node, ast.Try | ast.If):
            modules |= needed_modules(ast.iter_child_nodes(node))
    return modules


def is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def helpers(starter: list[ast.stmt], entry_point: str) -> list[ast.stmt]:
    """The finished parts of starter code: all but what the answer is to define."""
    return [s for s in starter if getattr(s, "name", None) != entry_point and not _is_stub(s)]


def structures(statements: list[ast.stmt]) -> CodeType | None:
    """Classes such as `ListNode`, which need nothing else of the tests and hold no answers."""
    classes: list[ast.stmt] = [
        s
        for s in statements
        if isinstance(s, ast.ClassDef) and not s.bases and not s.decorator_list
        if all(map(_is_plain_member, s.body)) and any(isinstance(m, Function) for m in s.body)
    ]
    if not classes:
        return None
    # Their annotations may name what only the tests import.
    lazy_annotations = parse("from __future__ import annotations", "an import")
    return to_code([*lazy_annotations, *classes], "a class")


def _is_plain_member(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.FunctionDef):
        return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    defaults = [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]
    is_special = statement.name.startswith("__") and statement.name != "__call__"
    is_literal = all(isinstance(d, ast.Constant | ast.UnaryOp | ast.List) for d in defaults)
    return is_special and is_literal and not statement.decorator_list


def signature(statements: list[ast.stmt], name: str) -> str | None:
    for statement in statements:
        if isinstance(statement, Function) and statement.name == name:
            return f"{name}({ast.unparse(statement.args)})"
    return None


def _is_stub(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ClassDef):
        return any(map(_is_stub, statement.body))
    return isinstance(statement, Function) and all(
        isinstance(part, ast.Pass)
        or (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
        or (isinstance(part, ast.Raise) and "NotImplemented" in ast.dump(part))
        for part in statement.body
    )
