"""Reading test code so that every test in it runs, with no test runner to call any."""

import ast
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from rewardbox_envs.python.asserts.settings import ENTRY_POINT
from rewardbox_envs.python.judging import pytest_style
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.units import Unit, checkers

_RUNNERS = ("unittest.main", "pytest.main", "TextTestRunner", "doctest.testmod")
_PYTEST_HOOKS = {"setup_method", "teardown_method"}
_OTHER_HOOKS = {"setup", "setup_class", "setup_function", "setup_module"}


class Script(NamedTuple):
    """Test code, as it was read.

    Attributes:
        units: One for each item of a list or each statement of a script. If there is no runner,
            then also one that calls each idle test.
        runner: What finds the tests as they run: our own code, pytest, or nothing.
        lacking: A part of pytest that the tests use, and that our own runner lacks.
    """

    units: list[Unit]
    runner: Literal["collected", "pytest"] | None = None
    lacking: str = ""


def read_tests(tests: str | tuple[str, ...], prefers_pytest: bool) -> Script:
    if isinstance(tests, str):
        groups = [[statement] for statement in _runnable(syntax.parse(tests, "the test code"))]
    else:
        groups = [_runnable(syntax.parse(test, f"test {i}")) for i, test in enumerate(tests)]
    units = [Unit(group) for group in groups if group]
    parts = [part for unit in units for part in _by_statement(unit)]
    used = {name for part in parts for name in part.names - part.defines}
    statements = [statement for group in groups for statement in group]
    idle = [s for s in statements if isinstance(s, syntax.Definition) and s.name not in used]
    uses_pytest, lacking = _use_of_pytest(statements, idle, used)
    has_classes = any(map(_is_test_case, statements))
    asserting = checkers(parts)
    has_idle_tests = any(definition.name.startswith(("test", "Test")) for definition in idle)
    has_loose_checks = any(not p.only_defines and (p.asserts or p.names & asserting) for p in parts)
    if has_classes:
        is_in_pytests_style = uses_pytest or "pytest" in used
    else:
        is_in_pytests_style = uses_pytest or (has_idle_tests and not has_loose_checks)
    if lacking or (prefers_pytest and is_in_pytests_style):
        return Script(units, "pytest", lacking)
    if uses_pytest or has_classes:
        return Script(units, "collected")
    for definition in idle:
        if definition.name in asserting or definition.name.startswith(("test", "Test")):
            for call in _calls(definition):
                units.append(Unit(syntax.parse(call, "a call")))
                # A test with no assert still checks that nothing raises.
                units[-1].asserts = definition.name not in asserting
    return Script(units)


def is_a_check(statements: list[ast.stmt]) -> bool:
    """Whether some code asserts as it runs, or defines a test that does."""
    running = [s for s in statements if getattr(s, "name", "test").startswith(("test", "Test"))]
    calls = (node for node in syntax.walk(running) if isinstance(node, ast.Call))
    calls_one = any(name.startswith("assert") for call in calls for name in _path_of(call))
    return calls_one or any(isinstance(node, ast.Assert) for node in syntax.walk(running))


def _use_of_pytest(
    statements: list[ast.stmt], idle: list[syntax.Definition], used: set[str]
) -> tuple[bool, str]:
    """Whether the tests use pytest's helpers or fixtures, and one that our own runner lacks."""
    classes = [s for s in idle if isinstance(s, ast.ClassDef) and not _is_test_case(s)]
    members = [m for s in classes if s.name.startswith("Test") for m in s.body]
    functions = [s for s in [*idle, *members] if isinstance(s, syntax.Function)]
    tests = [function for function in functions if function.name.startswith("test")]
    imported = [s for s in statements if isinstance(s, ast.ImportFrom) and s.module == "pytest"]
    helpers = {alias.name for statement in imported for alias in statement.names}
    nodes = syntax.walk(statements) if "pytest" in used else []
    attributes = (node for node in nodes if isinstance(node, ast.Attribute))
    helpers |= {node.attr for node in attributes if getattr(node.value, "id", "") == "pytest"}
    all_functions = [s for s in [*statements, *members] if isinstance(s, syntax.Function)]
    defined = {function.name for function in all_functions}
    lacking = (helpers - pytest_style.SUPPORTED) | (_OTHER_HOOKS & {f.name for f in functions})
    for test in [*tests, *filter(_is_fixture, all_functions)]:
        lacking |= _unsupported_parts(test)
        decorators = " ".join(map(ast.unparse, test.decorator_list))
        known = {*defined, *pytest_style.BUILT_IN_FIXTURES, *re.findall(r"\w+", decorators)}
        if "patch" not in _decorator_names(test):
            lacking |= set(_required(test)) - known
    if any("mark" in _decorator_names(definition) for definition in classes):
        return True, "marks on a class"
    if lacking:
        return True, repr(min(lacking))
    wants_more = any(_required(test) or test.decorator_list for test in tests)
    return bool(tests and (helpers or wants_more or defined & _PYTEST_HOOKS)), ""


def _is_fixture(function: syntax.Function) -> bool:
    return "fixture" in _decorator_names(function)


def _decorator_names(definition: syntax.Definition) -> set[str]:
    return {name for decorator in definition.decorator_list for name in _path_of(decorator)}


def _path_of(node: ast.expr) -> list[str]:
    """`a.b(1).c` gives a, b and c."""
    match node:
        case ast.Call(func=inner):
            return _path_of(inner)
        case ast.Attribute(value=inner, attr=name):
            return [*_path_of(inner), name]
    return [node.id] if isinstance(node, ast.Name) else []


def _unsupported_parts(function: syntax.Function) -> set[str]:
    ours = [d for d in function.decorator_list if {"mark", "fixture"} & {*_path_of(d)}]
    places = [*ours, *(function.body if "capsys" in _required(function) else [])]
    nodes = syntax.walk(places)
    names = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    names |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return {name for name in pytest_style.UNSUPPORTED if name in names}


def _required(function: syntax.Function) -> list[str]:
    parameters = function.args.args[: len(function.args.args) - len(function.args.defaults)]
    return [parameter.arg for parameter in parameters if parameter.arg != "self"]


def _is_test_case(statement: ast.stmt) -> bool:
    bases = statement.bases if isinstance(statement, ast.ClassDef) else []
    return any(ast.unparse(base).endswith("TestCase") for base in bases)


def _by_statement(unit: Unit) -> list[Unit]:
    return [Unit([s]) for s in unit.statements] if len(unit.statements) > 1 else [unit]


def _runnable(statements: list[ast.stmt], runners: Iterable[str] = ()) -> list[ast.stmt]:
    """Open up `if __name__ == "__main__":`, and leave out what starts a test runner."""
    runs_itself = not any(map(_is_test_case, statements))
    kept: list[ast.stmt] = []
    left_out = set(runners)  # the functions that start one, and the variables of what it gave
    for statement in statements:
        if syntax.is_main_guard(statement):
            if runs_itself:
                kept += _runnable(getattr(statement, "body", []), left_out)
        elif _starts_a_runner(statement) or (left_out and left_out & Unit([statement]).globals):
            left_out |= Unit([statement]).binds
        else:
            kept.append(statement)
    return kept


def _starts_a_runner(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        return any(map(_starts_a_runner, statement.body)) and not Unit([statement]).asserts
    value = getattr(statement, "value", None) or getattr(statement, "exc", None)
    if not isinstance(value, ast.Call | ast.Attribute | ast.UnaryOp):
        return False
    calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
    return any(".".join(_path_of(call)).endswith(_RUNNERS) for call in calls)


def _calls(definition: syntax.Definition, owner: str = "") -> list[str]:
    """How to run a test that nothing calls. An unused helper is left alone."""
    name = definition.name
    if isinstance(definition, ast.ClassDef):
        if definition.bases or not name.startswith("Test"):
            return []
        methods = [s for s in definition.body if isinstance(s, syntax.Function)]
        tests = [method for method in methods if method.name.startswith("test")]
        return [call for method in tests for call in _calls(method, f"{name}().")]
    needed = len(_required(definition))
    if name == "check" and needed == 1:
        return [f"check({ENTRY_POINT})"]
    call = f"{owner}{name}()"
    is_async = isinstance(definition, ast.AsyncFunctionDef)
    return [] if needed > 0 else [f"asyncio.run({call})" if is_async else call]
