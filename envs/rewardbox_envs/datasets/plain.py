"""A user's own rows and folders, whose columns are simply the fields of a task."""

import difflib
import functools
import warnings
from typing import Any

from rewardbox import Environment, InvalidTask, RowFormat
from rewardbox.authoring import ID_COLUMNS, find_format, parse_json
from rewardbox_envs.datasets import conventions, row_language, shapes, solutions
from rewardbox_envs.datasets.code_in_cells import is_test_code
from rewardbox_envs.languages.catalogue import PYTHON
from rewardbox_envs.programs.task import StdioTask
from rewardbox_envs.python.asserts.task import AssertTask
from rewardbox_envs.python.function.task import FunctionTask
from rewardbox_envs.python.verifier.task import VerifierTask
from rewardbox_envs.shared import columns, syntax
from rewardbox_envs.shared.columns import Row
from rewardbox_envs.workspace.task import MultiTurnEnvironment

_KINDS: dict[str, type[Environment]] = {
    "asserts": AssertTask,
    "function": FunctionTask,
    "stdio": StdioTask,
}
_NESTED = ("libraries", "forbidden_names", "weights", "extra_files", "hidden_files")
_NESTED_IN_PROGRAMS = ("checker_files", "checker_arguments", "submissions")


def _shared(row: Row, kind: type[Environment]) -> dict[str, Any]:
    problem = columns.problem(row)  # `task` is not missing if another column gives it
    for column, field in _misspelt((*row, "task") if problem else tuple(row), kind):
        warnings.warn(f"the column {column!r} is not used. Did you mean {field!r}?", stacklevel=1)
    own = {
        n: v for n, v in row.items() if n in kind.model_fields and n not in (*ID_COLUMNS, "version")
    }
    own |= {name: columns.nested(row, name) for name in _NESTED if name in row}
    own |= {name: columns.nested(row, name) for name in _NESTED_IN_PROGRAMS if name in own}
    name = kind.model_fields["kind"].default
    if "language" in row or row_language.stated_in(row) != PYTHON:
        own |= row_language.fields_for(row, name)
    return {"kind": name, **own, "task": problem}


@functools.lru_cache(maxsize=256)
def _misspelt(names: tuple[str, ...], kind: type[Environment]) -> list[tuple[str, str]]:
    """A row may have columns of its own, so only one that is nearly a missing field stands out."""
    missing = kind.model_fields.keys() - {*names, "tests", "cases"}
    return [
        (name, field)
        for name in names
        if name not in kind.model_fields
        for field in difflib.get_close_matches(name[:200], missing, n=1, cutoff=0.85)
    ]


def _tests(row: Row) -> dict[str, Any]:
    """A row with `tests`: the user's own, or DeepCoder's, whose tests have a dataset's shape."""
    tests = shapes.value_of(row, "tests")
    others = _without(row, "tests")
    if _are_own_cases(tests):
        fields = _cases(others | {"cases": tests})
    else:
        # DeepCoder's rows from TACO have no other mark than their `solutions`.
        unmarked = conventions.APPS if "solutions" in row else conventions.NONE
        around = {"fn_name": row.get("entry_point"), **others}
        fields = shapes.read(around | {"tests": tests}, "tests", unmarked=unmarked)
        fields |= _shared(others, _KINDS[fields["kind"]])
    return {"reference": solutions.first_in(row, fields.get("entry_point", "")), **fields}


def _test_cases(row: Row) -> dict[str, Any]:
    """Agnostics' rows, whose programs may be in any language."""
    return columns.limits_in(row) | _tests({**row, "tests": row["test_cases"]})


def has_program_cases(row: Row) -> bool:
    """Whether `test_cases` holds inputs and outputs, as against asserts."""
    try:
        return any(
            {"input", "output"} <= case.keys() for case in columns.records(row, "test_cases")[:1]
        )
    except InvalidTask:
        return False


def _has_only_test_cases(row: Row) -> bool:
    """Beside the tests of another format, `test_cases` may be no more than the examples."""
    cell = row["test_cases"]
    are_tests = has_program_cases(row) or (isinstance(cell, list) and any(map(is_test_code, cell)))
    return are_tests and not find_format(_without(row, "test_cases"))


def _without(row: Row, column: str) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name != column}


def _are_own_cases(tests: Any) -> bool:
    cases = [test for test in tests if isinstance(test, dict)] if isinstance(tests, list) else []
    keys = {key for case in cases for key in case if case[key] is not None}
    return bool(cases) and keys.isdisjoint(["type", "testtype", "fn_name", "metadata"])


def _verifier(row: Row) -> dict[str, Any]:
    return _shared(row, VerifierTask) | {"cases": columns.nested(row, "cases")}


def _multi_turn(row: Row) -> dict[str, Any]:
    alias = {"timeout": row["timeout_per_step"]} if "timeout_per_step" in row else {}
    return _shared(row, MultiTurnEnvironment) | alias


def _cases(row: Row) -> dict[str, Any]:
    if "tests" in row:
        raise InvalidTask("it has both `cases` and `tests`: keep one")
    if "verifier" in row:
        return _verifier(row)
    cases = [{k.strip().lower(): v for k, v in c.items()} for c in columns.records(row, "cases")]
    is_function = any(case.get("args") is not None for case in cases)
    # Arrow gives each case the keys of all, as nulls.
    own = ("args", "expected") if is_function else ("input", "output")
    cases = [{k: v for k, v in c.items() if v is not None or k in own} for c in cases]
    if not is_function:
        if row.get("entry_point"):
            raise InvalidTask("the cases of a function need `args` and `expected`")
        texts = [{k: "" if v is None else shapes.as_stream(v) for k, v in c.items()} for c in cases]
        return _shared(row, StdioTask) | {"cases": texts}
    entry_point = row.get("entry_point") or _only_function(row)
    return _shared(row, FunctionTask) | {"entry_point": entry_point, "cases": [*map(_call, cases)]}


def _call(case: dict[str, Any]) -> dict[str, Any]:
    case["id"] = str(case.get("id") or "")
    if isinstance(case.get("args"), str):  # the cells of a CSV file
        case["args"] = columns.nested(case, "args")
        if "expected" in case:
            case["expected"] = _expected_in(case["expected"])
    return case


def _expected_in(cell: Any) -> Any:
    """The value in a cell of `expected`, where text is JSON and a null is an empty cell."""
    if cell is None:
        cell = ""
    if not isinstance(cell, str):
        return cell
    try:
        return parse_json(cell.lower() if cell in ("TRUE", "FALSE") else cell)
    except ValueError:
        raise InvalidTask(f"expected: {cell!r:.40} is not JSON. Put text in quotes.") from None


def _only_function(row: Row) -> str:
    statements = syntax.parse_leniently(columns.text(row, "starter", "reference"))
    names = [s.name for s in statements if isinstance(s, syntax.Function) and s.name[0] != "_"]
    return names[0] if len(names) == 1 else ""


def _lists(row: Row) -> dict[str, Any]:
    function = row.get("entry_point") or row.get("fn_name")
    inputs, outputs = columns.nested(row, "inputs"), columns.nested(row, "outputs")
    for column, value in (("inputs", inputs), ("outputs", outputs)):
        if not isinstance(value, list):
            raise InvalidTask(f"{column}: expected a list, with an item for each case")
    if function and not all(isinstance(arguments, list) for arguments in inputs):
        raise InvalidTask("inputs: each must be the list of a call's arguments")
    cases = shapes.from_lists(inputs, outputs, function, columns.text(row, "starter"))
    return _shared(row, FunctionTask if function else StdioTask) | cases


AGNOSTICS = RowFormat(("test_cases",), _test_cases, _has_only_test_cases)
CASES = RowFormat(("cases",), _cases)
LISTS = RowFormat(("inputs", "outputs"), _lists)
MULTI_TURN = RowFormat(("final_verifier_code",), _multi_turn)
TESTS = RowFormat(("tests",), _tests)
VERIFIER = RowFormat(("verifier",), _verifier)
