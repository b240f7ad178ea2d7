"""Finding the cases in test code, and marking them so that each gets its own verdict."""

import ast
import builtins
import sys
from collections import Counter
from collections.abc import Hashable
from types import CodeType
from typing import Literal, NamedTuple

from rewardbox_envs.code import syntax
from rewardbox_envs.code.judges.source import MODULE
from rewardbox_envs.code.judges.suite import CASE, ENTRY_POINT

_STANDARD_NAMES = {*vars(builtins), *sys.stdlib_module_names, "__file__", "__name__"}


class Plan(NamedTuple):
    style: Literal["asserts", "check", "unittest"]
    code: CodeType
    entry_point: str
    # For each case, a key for the value that it expects. `unittest` finds its cases as it runs.
    expected: list[Hashable | None]


class Unit:
    """Statements that stand or fall together, and the names in them."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self.statements = statements
        self.uses: list[ast.Name] = []
        self.variables: set[str] = set()  # assigned, or parameters
        self.declared: set[str] = set()  # defined or imported
        self.from_answer: set[str] = set()
        self.called: list[str] = []  # outermost first
        self.asserts = False
        for node in (node for statement in statements for node in ast.walk(statement)):
            if not isinstance(node, ast.Constant | ast.Load):
                self._note(node)
        self.defines = {s.name for s in statements if isinstance(s, syntax.Definition)}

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
                ours = MODULE in (alias.name, getattr(node, "module", None))
                bound = alias.asname or alias.name.partition(".")[0]
                (self.from_answer if ours else self.declared).add(bound)

    @property
    def names(self) -> set[str]:
        return {use.id for use in self.uses}


def make_plan(
    tests: str | tuple[str, ...],
    setup: str,
    helpers: list[ast.stmt],
    entry_point: str,
    reference: str | None,
) -> Plan:
    """Plan a list of checks or a test script. Raises `ValueError` if it is broken."""
    before = [Unit([statement]) for statement in syntax.parse(setup, "the set-up")]
    body: list[Unit] | None = None
    if isinstance(tests, str):
        script = syntax.parse(tests, "the test code")
        check = _check_function(script)
        body = [Unit([statement]) for statement in check.body] if check else None
        units = [Unit([s]) for s in [*script, *_calls_of_test_functions(script)] if s is not check]
    else:
        check = None
        units = [Unit(syntax.parse(test, f"test {i}")) for i, test in enumerate(tests)]
    everything = [*before, *units, *(body or [])]
    variables = {name for unit in everything for name in unit.variables}
    own = variables.union(Unit(helpers).declared, *(unit.declared for unit in everything))
    own |= {"check", check.args.args[0].arg} if check else set()
    entry_point = entry_point or _infer_entry_point([*units, *(body or [])], own, reference)
    if entry_point not in variables:
        for use in (use for unit in everything for use in unit.uses if use.id == entry_point):
            use.id = ENTRY_POINT  # so that it wins over builtins and the tests' imports

    tracker = _Tracker(everything, own, variables)
    for unit in before:
        tracker.reaches_answer(unit)
    preamble = [statement for unit in before for statement in unit.statements]
    module = [statement for unit in units for statement in unit.statements]
    if any(map(_is_test_case, module)):
        return Plan("unittest", _to_code(preamble, module), entry_point, [])
    if check and body is not None:
        tracker.touched.add(check.args.args[0].arg)
        check.body, expected = tracker.mark_cases(body)
        if not any("check" in unit.called and not _is_main_guard(unit) for unit in units):
            if not entry_point:
                raise ValueError("check(candidate) needs an entry_point to be called with")
            script += syntax.parse(f"check({ENTRY_POINT})", "the call")
        return Plan("check", _to_code(preamble, script), entry_point, expected)
    module, expected = tracker.mark_cases(units)
    return Plan("asserts", _to_code(preamble, module), entry_point, expected)


class _Tracker:
    """Follows which names hold, or have been handed to, something of the answer's."""

    def __init__(self, units: list[Unit], own: set[str], variables: set[str]) -> None:
        self._variables = variables
        self.touched = {name for unit in units for name in unit.names} - own - _STANDARD_NAMES
        self._checkers = {name for unit in units if unit.asserts for name in unit.defines}
        self._functions = [unit for unit in units if unit.defines]

    def reaches_answer(self, unit: Unit) -> bool:
        for function in self._functions:  # a test may call a helper that is defined elsewhere
            if function.names & self.touched:
                self.touched |= function.defines
        if not unit.names & self.touched:
            return False
        self.touched |= set() if unit.defines else unit.names & self._variables
        return True

    def mark_cases(self, units: list[Unit]) -> tuple[list[ast.stmt], list[Hashable | None]]:
        """A case ends with a check that involves the answer, and starts after the one before."""
        leading: list[ast.stmt] = []
        cases: list[list[ast.stmt]] = []
        pending: list[ast.stmt] = []
        for unit in units:
            only_defines = len(unit.defines) == len(unit.statements)
            involved = self.reaches_answer(unit) and not only_defines and not _is_main_guard(unit)
            (pending if involved or pending or cases else leading).extend(unit.statements)
            if involved and (unit.asserts or self._checkers.intersection(unit.called)):
                cases.append(pending)
                pending = []
        if not cases:
            raise ValueError("no test checks the answer: each needs an assert that involves it")
        cases[-1] += pending
        return leading + [_as_case(case) for case in cases], [_expected(case) for case in cases]


def _as_case(statements: list[ast.stmt]) -> ast.stmt:
    marker = ast.copy_location(ast.Name(CASE, ast.Load()), statements[0])
    return ast.copy_location(ast.With([ast.withitem(marker)], statements), statements[0])


def _to_code(preamble: list[ast.stmt], module: list[ast.stmt]) -> CodeType:
    statements = sorted(
        [*preamble, *module], key=lambda s: getattr(s, "module", "") != "__future__"
    )
    return syntax.to_code(statements, "the test code")


def _check_function(script: list[ast.stmt]) -> ast.FunctionDef | None:
    """HumanEval's `check(candidate)`, unless the script uses it as one helper among its checks."""
    uses = [
        s for s in script if not isinstance(s, syntax.Definition) and "check" in Unit([s]).called
    ]
    if len(uses) > 1 or any(isinstance(statement, ast.Assert) for statement in script):
        return None
    for statement in script:
        if isinstance(statement, ast.FunctionDef) and statement.name == "check":
            return statement if len(statement.args.args) == 1 else None
    return None


def _calls_of_test_functions(script: list[ast.stmt]) -> list[ast.stmt]:
    """A call for each `def test_...():` that the script leaves to a test runner."""
    names = [
        s.name
        for s in script
        if isinstance(s, ast.FunctionDef) and s.name.startswith("test") and not s.args.args
    ]
    units = [Unit([statement]) for statement in script] if names else []
    called = {name for unit in units if not _is_main_guard(unit) for name in unit.called}
    return syntax.parse("\n".join(f"{name}()" for name in names if name not in called), "a call")


def _is_test_case(statement: ast.stmt) -> bool:
    bases = statement.bases if isinstance(statement, ast.ClassDef) else []
    return any(ast.unparse(base).endswith("TestCase") for base in bases)


def _is_main_guard(unit: Unit) -> bool:
    first = unit.statements[0] if unit.statements else None
    return isinstance(first, ast.If) and ast.unparse(first.test) == "__name__ == '__main__'"


def _infer_entry_point(units: list[Unit], own: set[str], reference: str | None) -> str:
    """The name that most checks call first, among those that the reference defines if any do."""
    statements = syntax.parse_leniently(reference) if reference else []
    defined = {s.name for s in statements if isinstance(s, syntax.Definition)}
    calls = [unit.called for unit in units]
    unknown = {name for called in calls for name in called} - own - _STANDARD_NAMES
    for candidates in (defined - own, unknown, defined):
        firsts = [next(filter(candidates.__contains__, called), None) for called in calls]
        if ranked := Counter(filter(None, firsts)).most_common(1):
            return ranked[0][0]
    return ""


def _expected(case: list[ast.stmt]) -> Hashable | None:
    """What a case of the form `assert f(...) == literal` wants."""
    for statement in case:
        test = statement.test if isinstance(statement, ast.Assert) else None
        if isinstance(test, ast.Call):
            return True
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return False
        if isinstance(test, ast.Compare) and isinstance(test.left, ast.Call):
            wanted = test.comparators[0]
            is_scalar = isinstance(wanted, ast.Constant) and wanted.value is not None
            return getattr(wanted, "value", None) if is_scalar else ("code", ast.dump(wanted))
    return None
