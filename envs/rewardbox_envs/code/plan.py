"""Finding the cases in test code, and marking them so that each gets its own verdict."""

import ast
import builtins
import sys
from collections import Counter
from collections.abc import Hashable
from importlib import resources
from types import CodeType
from typing import Literal, NamedTuple

from rewardbox_envs.code import syntax
from rewardbox_envs.code.judges.suite import CASE, ENTRY_POINT
from rewardbox_envs.code.script import read_tests
from rewardbox_envs.code.trust import runs_what_it_is_given
from rewardbox_envs.code.units import Unit, checkers, spread

_STANDARD_NAMES = {*vars(builtins), *sys.stdlib_module_names, "__file__", "__name__"}
# Tests often use these without importing them.
_CUSTOMARY_IMPORTS = {
    "np": "import numpy as np",
    "numpy": "import numpy",
    "pytest": "import pytest",
    "isclose": "from math import isclose",
}
_LEETCODE_HELPERS = ("list_node", "tree_node", "is_same_list", "is_same_tree")
# Tests that keep to these modules leave nothing behind in their process.
_STATELESS_MODULES = set(
    """__future__ bisect cmath collections copy dataclasses datetime enum fractions functools heapq
    itertools json math numpy operator pytest random re statistics string typing unittest""".split()
)


Style = Literal["asserts", "check", "collected"]


class Plan(NamedTuple):
    style: Style
    code: CodeType
    entry_point: str
    # For each case, a key for the value that it expects. Collected cases are not known yet.
    expected: list[Hashable | None]
    modules: set[str]
    structures: CodeType | None  # the tests' plain classes, which the answer gets too
    runs_what_it_is_given: bool

    @property
    def is_stateless(self) -> bool:
        return self.modules <= _STATELESS_MODULES


def make_plan(
    tests: str | tuple[str, ...],
    setup: str,
    helpers: list[ast.stmt],
    entry_point: str,
    reference: str | None,
    *,
    leetcode: bool = False,
) -> Plan:
    """Plan a list of checks or a test script. Raises `ValueError` if it is broken."""
    known = syntax.parse_leniently(reference) if reference else []
    before = [Unit([statement]) for statement in syntax.parse(setup, "the set-up")]
    units, collected = read_tests(tests)
    given = Unit(helpers)
    variables = {name for unit in [*before, *units] for name in unit.variables}
    own = variables.union(given.declared, *(unit.declared for unit in [*before, *units]))
    used = {name for unit in [*before, *units] for name in unit.names}

    if leetcode:  # left to the answer, it could bring its own `is_same_list`
        supplied = _leetcode_helpers(used - own - {entry_point}, own)
        before, own = [*supplied, *before], own.union(*(unit.defines for unit in supplied))
    imports = _missing_imports(used - own - {entry_point}, known)
    before, own = [imports, *before], own | imports.declared
    everything = [*before, *units]
    entry_point = entry_point or _infer_entry_point(units, own, known)
    if ENTRY_POINT in used and not entry_point:
        raise ValueError("check(candidate) needs an entry_point to be called with")
    if entry_point not in variables:
        for unit in everything:
            unit.rename(entry_point, ENTRY_POINT)  # so that it wins over builtins and imports
    tracker = _Tracker(everything, own, variables)
    for unit in before:
        tracker.reaches_answer(unit)

    module = _statements(units)
    structures = syntax.structures(_statements(everything))
    style: Style
    if collected:
        style, expected = "collected", list[Hashable | None]()
    elif check := _check_function(units):
        tracker.touched.add(check.args.args[0].arg)
        style, (check.body, expected) = "check", tracker.mark_cases([Unit([s]) for s in check.body])
    else:
        style, (module, expected) = "asserts", tracker.mark_cases(units)
    statements = sorted([*_statements(before), *module], key=_is_not_a_future_import)
    modules = (used - own - {entry_point}) & sys.stdlib_module_names
    modules = modules.union(given.imported, *(unit.imported for unit in everything))
    code = syntax.to_code(statements, "the test code")
    is_open = runs_what_it_is_given([*helpers, *statements], entry_point)
    return Plan(style, code, entry_point, expected, modules, structures, is_open)


class _Tracker:
    """Follows which names hold, or have been handed to, something of the answer's."""

    def __init__(self, units: list[Unit], own: set[str], variables: set[str]) -> None:
        self._variables, self._checkers = variables, checkers(units)
        self._definitions = [unit for unit in units if unit.defines]
        unknown = {name for unit in units for name in unit.names} - own - _STANDARD_NAMES
        self.touched = spread(unknown, units)

    def reaches_answer(self, unit: Unit) -> bool:
        if unit.only_defines or not unit.names & self.touched:
            return False
        if new := unit.names & self._variables - self.touched:
            self.touched = spread(self.touched | new, self._definitions)
        return True

    def mark_cases(self, units: list[Unit]) -> tuple[list[ast.stmt], list[Hashable | None]]:
        """A case ends with a check that involves the answer, and starts after the one before."""
        leading: list[ast.stmt] = []
        cases: list[list[ast.stmt]] = []
        pending: list[ast.stmt] = []
        for unit in units:
            involved = self.reaches_answer(unit)
            (pending if involved or pending or cases else leading).extend(unit.statements)
            if involved and (unit.asserts or self._checkers.intersection(unit.called)):
                cases.append(pending)
                pending = []
        if not cases:
            raise ValueError("no test checks the answer: each needs an assert that involves it")
        cases[-1] += pending
        return leading + [_as_case(case) for case in cases], [_expected(case) for case in cases]


def _statements(units: list[Unit]) -> list[ast.stmt]:
    return [statement for unit in units for statement in unit.statements]


def _is_not_a_future_import(statement: ast.stmt) -> bool:
    return getattr(statement, "module", "") != "__future__"


def _as_case(statements: list[ast.stmt]) -> ast.stmt:
    marker = ast.copy_location(ast.Name(CASE, ast.Load()), statements[0])
    return ast.copy_location(ast.With([ast.withitem(marker)], statements), statements[0])


def _missing_imports(unknown: set[str], reference: list[ast.stmt]) -> Unit:
    """Imports that the tests rely on. Left to the answer, it could bring its own `isclose`."""
    unknown = unknown - {s.name for s in reference if isinstance(s, syntax.Definition)}
    lines = {name: line for name, line in _CUSTOMARY_IMPORTS.items() if name in unknown}
    for statement in reference:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
            for alias in statement.names:
                if (name := alias.asname or alias.name.partition(".")[0]) in unknown:
                    lines[name] = f"{origin}import {ast.unparse(alias)}"
    return Unit(syntax.parse("\n".join(lines.values()), "an import") if lines else [])


def _leetcode_helpers(unknown: set[str], own: set[str]) -> list[Unit]:
    """Those that the tests use and do not define, with the classes that these build."""
    if unknown.isdisjoint(_LEETCODE_HELPERS):
        return []
    source = (resources.files(__package__) / "leetcode_helpers.py").read_text()
    units = [Unit([statement]) for statement in syntax.parse(source, "a helper")]
    wanted = unknown.union(*(unit.names for unit in units if unit.defines & unknown))
    return [unit for unit in units if unit.defines & (wanted - own)]


def _check_function(units: list[Unit]) -> ast.FunctionDef | None:
    """HumanEval's `check(candidate)`, if one call of it is all the checking that there is."""
    asserting = checkers(units)
    checks = [u for u in units if not u.only_defines and (u.asserts or u.names & asserting)]
    if len(checks) != 1 or checks[0].called[:1] != ["check"] or checks[0].asserts:
        return None
    if not isinstance(checks[0].statements[-1], ast.Expr):
        return None
    for statement in _statements(units):
        if isinstance(statement, ast.FunctionDef) and statement.name == "check":
            return statement if len(statement.args.args) == 1 else None
    return None


def _infer_entry_point(units: list[Unit], own: set[str], reference: list[ast.stmt]) -> str:
    """The name that most checks call first, among those that the reference defines if any do."""
    defined = {s.name for s in reference if isinstance(s, syntax.Definition)}
    unknown = (
        {name for unit in units for name in unit.names} - own - _STANDARD_NAMES - {ENTRY_POINT}
    )
    calls = [unit.called for unit in units]
    passed_to_check = [[use.id for use in unit.uses] for unit in units if "check" in unit.called]
    choices = [
        (defined - own, calls),
        (unknown, passed_to_check),
        (unknown, calls),
        (defined, calls),
    ]
    for candidates, mentions in choices:
        firsts = [next(filter(candidates.__contains__, names), None) for names in mentions]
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
