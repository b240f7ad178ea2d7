"""Reading test code so that every test in it runs, with no test runner to call any."""

import ast

from rewardbox_envs.code import syntax
from rewardbox_envs.code.judges.suite import ENTRY_POINT
from rewardbox_envs.code.units import Unit, checkers

_RUNNERS = ("unittest.main(", "pytest.main(", "TextTestRunner(", "doctest.testmod(")
_PYTEST_FIXTURES = {"setup", "setup_class", "setup_method", "teardown_method"}


def read_tests(tests: str | tuple[str, ...]) -> list[Unit]:
    """A unit for each item of a list or each statement of a script, then one for each idle test."""
    if isinstance(tests, str):
        groups = [[statement] for statement in _runnable(syntax.parse(tests, "the test code"))]
    else:
        groups = [_runnable(syntax.parse(test, f"test {i}")) for i, test in enumerate(tests)]
    units = [Unit(group) for group in groups if group]
    parts = [part for unit in units for part in _by_statement(unit)]
    idle = checkers(parts) - {name for part in parts for name in part.names - part.defines}
    calls = [
        call
        for group in groups
        for statement in group
        if isinstance(statement, syntax.Definition) and statement.name in idle
        for call in _calls(statement)
    ]
    return units + [Unit(syntax.parse(call, "a call")) for call in calls]


def is_test_case(statement: ast.stmt) -> bool:
    bases = statement.bases if isinstance(statement, ast.ClassDef) else []
    return any(ast.unparse(base).endswith("TestCase") for base in bases)


def _by_statement(unit: Unit) -> list[Unit]:
    return [Unit([s]) for s in unit.statements] if len(unit.statements) > 1 else [unit]


def _runnable(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Open up `if __name__ == "__main__":`, and leave out what starts a test runner."""
    runs_itself = not any(map(is_test_case, statements))
    kept = []
    for statement in statements:
        if (
            isinstance(statement, ast.If)
            and ast.unparse(statement.test) == "__name__ == '__main__'"
        ):
            kept += _runnable(statement.body) if runs_itself else []
        elif not isinstance(statement, ast.Expr) or not _starts_a_runner(statement):
            kept.append(statement)
    return kept


def _starts_a_runner(statement: ast.Expr) -> bool:
    source = ast.unparse(statement)
    return any(runner in source for runner in _RUNNERS)


def _calls(definition: syntax.Definition, owner: str = "") -> list[str]:
    """How to run a test that nothing calls. An unused helper is left alone."""
    name = definition.name
    if isinstance(definition, ast.ClassDef):
        if definition.bases or not name.startswith("Test"):
            return []
        methods = [s for s in definition.body if isinstance(s, syntax.Function)]
        if _PYTEST_FIXTURES.intersection(method.name for method in methods):
            raise ValueError(f"{name} needs pytest to set it up. Make it a unittest.TestCase.")
        tests = [method for method in methods if method.name.startswith("test")]
        return [call for method in tests for call in _calls(method, f"{name}().")]
    needed = len(definition.args.args) - len(definition.args.defaults) - bool(owner)
    if name == "check" and needed == 1:
        return [f"check({ENTRY_POINT})"]
    if needed > 0 and name.startswith("test"):
        raise ValueError(
            f"{name} takes arguments, and nothing calls it. Fixtures are not provided."
        )
    call = f"{owner}{name}()"
    is_async = isinstance(definition, ast.AsyncFunctionDef)
    return [] if needed > 0 else [f"asyncio.run({call})" if is_async else call]
