"""Finding the cases in test code, and marking them so that each gets its own verdict."""

import ast
import sys
from collections import Counter
from collections.abc import Hashable
from types import CodeType
from typing import NamedTuple

from rewardbox_envs.python.asserts import answer_module, helper_owners
from rewardbox_envs.python.asserts.helper_owners import STANDARD_NAMES, Problem
from rewardbox_envs.python.asserts.script import read_tests
from rewardbox_envs.python.asserts.settings import CASE, ENTRY_POINT, Style
from rewardbox_envs.python.guard import comparisons
from rewardbox_envs.python.judging import contest_names
from rewardbox_envs.python.judging.loading import MODULE
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.evaluates_text import runs_what_it_is_given
from rewardbox_envs.shared.units import Unit, checkers, spread

# Tests that keep to these modules leave nothing behind in their process.
_STATELESS_MODULES = set(
    """__future__ bisect cmath collections copy dataclasses datetime enum fractions functools heapq
    itertools json math numpy operator pytest random re statistics string typing unittest""".split()
)
_NEED_ONE_PROCESS = {"mock", "patch", "Mock", "MagicMock", "threading", "ThreadPoolExecutor"}


class Plan(NamedTuple):
    style: Style
    code: CodeType
    entry_point: str
    module_name: str
    other_names: list[str]  # what else of the reference's the tests take from the answer
    # For each case, a key for the value that it expects. Collected cases are not known yet.
    expected: list[Hashable | None]
    modules: set[str]
    needed_modules: set[str]  # those without which the tests cannot run
    required: set[str]  # what the tests call, and only the answer can define
    structures: CodeType | None  # the tests' plain classes, which the answer gets too
    deciding: set[str]  # what decides a check, and so is never taken from the answer
    withheld: set[str]  # those of them that nothing else defines
    lacking: str  # a part of pytest that the tests use, and that our own runner lacks
    runs_what_it_is_given: bool
    reaches_into_the_answer: bool
    is_stateless: bool  # the tests leave nothing behind in their process


def make_plan(
    tests: str | tuple[str, ...],
    setup: str,
    problem: Problem,
    *,
    prefers_pytest: bool,
    is_shared: bool,
) -> Plan:
    """Plan a list of checks or a test script. Raises `ValueError` if it is broken."""
    before = [Unit([statement]) for statement in syntax.parse(setup, "the set-up")]
    script = read_tests(tests, prefers_pytest)
    units = script.units
    if module_name := problem.module_name or answer_module.infer([*before, *units], problem):
        before, units = (answer_module.rename(each, module_name) for each in (before, units))
    given = Unit(problem.helpers)
    before, units, deciding = _with_supplies(before, units, given, problem)
    everything = [*before, *units]
    withheld = deciding & _unbound(everything, given, problem)
    own = withheld | _bound([given, *everything])
    unknown = _globals(everything) - own - STANDARD_NAMES
    if problem.leetcode:
        unknown -= contest_names.FOR_TESTS - problem.defined - {problem.entry_point}

    entry_point = problem.entry_point or _infer_entry_point(units, own, unknown, problem)
    if ENTRY_POINT in unknown and not entry_point:
        raise ValueError("check(candidate) needs an entry_point to be called with")
    if not any(_has_its_own(entry_point, unit) for unit in everything):
        for unit in everything:
            unit.rename(entry_point, ENTRY_POINT)  # so that it wins over builtins and imports
    tracker = _Tracker(everything, unknown | {ENTRY_POINT})
    for unit in before:
        tracker.reaches_answer(unit)

    module = _statements(units)
    structures = syntax.structures(_statements(everything))
    style: Style
    if script.runner:
        style, expected = script.runner, list[Hashable | None]()
    elif check := _check_function(units):
        tracker.touched.add(check.args.args[0].arg)
        style = "check"
        check.body, expected = tracker.mark_cases([Unit([s]) for s in check.body])
    else:
        style = "asserts"
        module, expected = tracker.mark_cases(units)
    statements = sorted([*_statements(before), *module], key=_is_not_a_future_import)
    modules = (_globals(everything) - own) & sys.stdlib_module_names
    modules.update(given.imported, *(unit.imported for unit in everything))
    has_mocks = any("mock" in unit.mentions for unit in [given, *everything])
    called = {name for unit in everything for name in unit.called}
    evaluates = runs_what_it_is_given([*problem.helpers, *statements], entry_point)
    is_guarded = is_shared or script.lacking or evaluates
    return Plan(
        style=style,
        code=syntax.to_code(
            comparisons.shown(statements) if is_guarded else statements, "the test code"
        ),
        entry_point=entry_point,
        module_name=module_name,
        other_names=sorted((unknown & problem.defined) - {entry_point}),
        expected=expected,
        modules=modules,
        needed_modules=syntax.needed_modules(statements) - {MODULE},
        required=(unknown & called) | answer_module.called_through_it(everything) | {entry_point},
        structures=structures,
        deciding=deciding,
        withheld=withheld,
        lacking=script.lacking,
        runs_what_it_is_given=evaluates,
        reaches_into_the_answer=_reaches_into(unknown | {ENTRY_POINT}, everything),
        is_stateless=modules <= _STATELESS_MODULES and not has_mocks,
    )


def _with_supplies(
    setup: list[Unit], tests: list[Unit], given: Unit, problem: Problem
) -> tuple[list[Unit], list[Unit], set[str]]:
    """The set-up and the tests with what they lack, and the names that decide their checks."""
    unbound = _unbound([*setup, *tests], given, problem)
    unbound -= helper_owners.imports(unbound, problem).binds
    if problem.leetcode:
        unbound -= contest_names.FOR_TESTS
    answers_names = unbound | answer_module.called_through_it(tests)
    if problem.entry_point:
        answers_names.add(problem.entry_point)
    deciding = helper_owners.deciding_names(_statements(tests), answers_names, problem)
    bound = _bound([given, *setup, *tests])
    offered = helper_owners.definitions(deciding, unbound, problem)
    supplied = [unit for unit in offered if not unit.binds & bound]
    if taken := deciding | _bound(supplied):
        setup, tests = answer_module.without(taken, setup), answer_module.without(taken, tests)
    setup = [*supplied, *setup]
    still_unbound = _unbound([*setup, *tests], given, problem)
    return [helper_owners.imports(still_unbound, problem), *setup], tests, deciding


def _unbound(units: list[Unit], given: Unit, problem: Problem) -> set[str]:
    return _globals(units) - _bound([given, *units]) - {problem.entry_point}


def _has_its_own(name: str, unit: Unit) -> bool:
    """Whether the tests use the entry point's name for a variable, or for what checks it."""
    return name in unit.assigned or (name in unit.called and ENTRY_POINT in unit.globals)


def _bound(units: list[Unit]) -> set[str]:
    return {name for unit in units for name in unit.binds}


def _globals(units: list[Unit]) -> set[str]:
    return {name for unit in units for name in unit.globals}


def _reaches_into(answers_names: set[str], units: list[Unit]) -> bool:
    """Whether tests mock, use threads, or subclass the answer's classes."""
    classes = [s for s in _statements(units) if isinstance(s, ast.ClassDef)]
    if any(getattr(base, "id", "") in answers_names for s in classes for base in s.bases):
        return True
    return any(_NEED_ONE_PROCESS & (unit.globals | unit.attributes) for unit in units)


class _Tracker:
    """Follows which names hold, or have been handed to, something of the answer's."""

    def __init__(self, units: list[Unit], unknown: set[str]) -> None:
        self._variables = {name for unit in units for name in unit.variables}
        self._checkers = checkers(units)
        self._definitions = [unit for unit in units if unit.defines]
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


def _infer_entry_point(
    units: list[Unit], own: set[str], unknown: set[str], problem: Problem
) -> str:
    """The name that most checks call first, among those that the reference defines if any do."""
    aliases, defined = answer_module.aliases(units), problem.defined
    unknown = {aliases.get(name, name) for name in unknown} - {ENTRY_POINT, MODULE}
    calls = [[aliases.get(name, name) for name in unit.called] for unit in units]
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
