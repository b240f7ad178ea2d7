"""Tests in any of the shapes that datasets give them, wherever in a row they sit."""

import json
import re
from typing import Any

from rewardbox import InvalidTask
from rewardbox.authoring import clean_row, parse_json
from rewardbox_envs.datasets import code_in_cells, conventions, row_language
from rewardbox_envs.python.asserts.helper_owners import NODE_HELPERS
from rewardbox_envs.shared import columns, syntax
from rewardbox_envs.shared.columns import Row

_CODE_KEYS = ("assert_case", "functional", "pytest")
_LIST_KEYS = (("inputs", "outputs"), ("input", "output"), ("stdin", "stdout"))
_CALL_TYPES = ("functional", "function_call")
_STARTS_AS_DATA = re.compile(r'\s*+(?:[\[{]|"(?!""))')
_LEETCODE_NAMES = ("Solution", *NODE_HELPERS)
_SOLUTION = re.compile(r"^class Solution\b", re.M)
_METHOD = re.compile(r"^class Solution\b.*\n(?:\s*\n)*\s+def ([^\W\d]\w*)\(self", re.M)


def read(
    row: Row,
    column: str,
    official: conventions.Conventions | None = None,
    *,
    unmarked: conventions.Conventions = conventions.NONE,
) -> dict[str, Any]:
    """The fields for the tests in a column, `kind` included.

    Args:
        row: It may also hold the name of the function, and starter code.
        column: Test code, a list of asserts, a list of cases, or an object that holds one of those.
        official: The conventions that hold. By default the marks in the tests decide.
        unmarked: The conventions for cases that have no `testtype`, `type` or `fn_name`.
    """
    tests = value_of(row, column)
    if isinstance(tests, dict):
        tests = clean_row(tests)
        if key := next((key for key in _CODE_KEYS if tests.get(key)), None):
            tests = value_of(tests, key)
    if isinstance(tests, str) or (tests and _is_list_of(str, tests)):
        texts = [tests] if isinstance(tests, str) else tests
        is_leetcode = any(code_in_cells.calls_any(text, _LEETCODE_NAMES) for text in texts)
        usual = conventions.LEETCODE if is_leetcode else conventions.NONE
        fields = {"kind": "asserts", "tests": tests, **row_language.fields_for(row, "asserts")}
        return (official or usual).applied_to(fields)

    inputs, outputs, notes = _inputs_and_outputs(tests, column)
    starter = columns.text(row, "starter_code")
    function = _function_name([*notes, row])
    types = {str(note.get("testtype") or note.get("type")) for note in notes}
    if not function and not types.isdisjoint(_CALL_TYPES):
        function = _name_in(starter) or _name_in(columns.problem(row))
        if not function:
            raise InvalidTask(f"{column}: functional tests need a func_name, or starter code")
    is_from_lcb = any("testtype" in note for note in notes)
    # APPS and TACO wrap the results of Codewars' plain functions in a list.
    may_be_wrapped = not is_from_lcb and not _SOLUTION.search(starter)
    fields = from_lists(inputs, outputs, function, starter, may_be_wrapped=may_be_wrapped)
    said = next((note for note in notes[:1] if note.get("language")), row)
    fields |= row_language.fields_for(said, fields["kind"])
    if is_from_lcb:
        usual = conventions.LIVECODEBENCH
    elif any(note.get("type") or note.get("fn_name") for note in notes):
        usual = conventions.APPS
    else:
        usual = unmarked
    return (official or usual).applied_to(fields)


def value_of(row: Row, column: str) -> Any:
    """The lists or objects that a column holds, or its text if it holds neither."""
    value = row.get(column)
    if isinstance(value, str) and value.strip() and not _STARTS_AS_DATA.match(value):
        return columns.text(row, column)
    value = columns.nested(row, column)
    is_encoded_twice = isinstance(value, str) and value.lstrip()[:1] in ("[", "{")
    return columns.nested({column: value}, column) if is_encoded_twice else value


def is_known(tests: Any) -> bool:
    """Whether a value has the look of tests, as against a label or a whole row."""
    if isinstance(tests, dict):
        keys = clean_row(tests).keys()
        return not keys.isdisjoint([*_CODE_KEYS, "inputs", "outputs"]) or any(
            keys >= {*pair} for pair in _LIST_KEYS
        )
    items = tests if isinstance(tests, list) else [tests]
    return not items or any(isinstance(t, dict) or code_in_cells.is_test_code(t) for t in items)


def from_lists(
    inputs: Any,
    outputs: Any,
    function: str | None,
    starter: str,
    *,
    may_be_wrapped: bool = False,
) -> dict[str, Any]:
    """The fields for inputs and outputs: of the function if one is named, or else of a program."""
    if not isinstance(inputs, list) or not isinstance(outputs, list):
        raise InvalidTask("the inputs and the outputs must be lists")
    if len(inputs) != len(outputs):
        raise InvalidTask(f"it has {len(inputs)} inputs and {len(outputs)} outputs")
    if not function:
        pairs = zip(map(as_stream, inputs), map(as_stream, outputs), strict=True)
        return {"kind": "stdio", "cases": [{"input": i, "output": o} for i, o in pairs]}
    if all(isinstance(item, str) for item in [*inputs, *outputs]):
        inputs, outputs = _from_json_lines(inputs, outputs)
    return {
        "kind": "function",
        "entry_point": function,
        "starter": starter,
        "leetcode_names": True,
        "cases": [{"args": i, "expected": o} for i, o in zip(inputs, outputs, strict=True)],
        "accept_unwrapped": may_be_wrapped
        and all(isinstance(output, list) and len(output) == 1 for output in outputs),
    }


def as_stream(value: Any) -> str:
    if isinstance(value, dict) and list(value) in (["stdin"], ["stdout"]):  # SandboxFusion's
        [value] = value.values()
    if isinstance(value, list):
        return "".join(f"{line}\n" for line in value)
    return value if isinstance(value, str) else json.dumps(value)


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _inputs_and_outputs(tests: Any, column: str) -> tuple[Any, Any, list[Row]]:
    """The inputs, the outputs, and the objects that may say more, such as the function's name."""
    if not tests:
        return [], [], []
    if isinstance(tests, dict):
        for given, wanted in _LIST_KEYS:
            if given in tests or wanted in tests:
                # Arrow turns a list of cases into such an object, with a list for each note too.
                notes = {k: v[0] if v and isinstance(v, list) else v for k, v in tests.items()}
                return tests.get(given) or [], tests.get(wanted) or [], [notes]
    elif _is_list_of(dict, tests):
        if not all("input" in case and "output" in case for case in tests):
            raise InvalidTask(f"{column}: each case needs an `input` and an `output`")
        return [case["input"] for case in tests], [case["output"] for case in tests], tests
    raise InvalidTask(
        f"{column}: expected an object with `inputs` and `outputs`, a list of cases, or test code"
    )


def _function_name(notes: list[Row]) -> str | None:
    for note in notes:
        metadata = value_of(note, "metadata")
        for place in (note, metadata if isinstance(metadata, dict) else {}):
            if name := place.get("fn_name") or place.get("func_name"):
                return str(name)
    return None


def _name_in(text: str) -> str | None:
    """The name of the method or function for which some starter code leaves room."""
    if method := _METHOD.search(text):
        return method[1]
    functions = [s for s in syntax.parse_leniently(text) if isinstance(s, syntax.Function)]
    return functions[-1].name if functions else None


def _from_json_lines(inputs: list[str], outputs: list[str]) -> tuple[list[Any], list[Any]]:
    try:
        arguments = [
            [parse_json(line) for line in text.split("\n") if line.strip()] for text in inputs
        ]
        return arguments, [parse_json(text) for text in outputs]
    except ValueError as error:
        raise InvalidTask(f"a function's case must have one JSON value a line ({error})") from None
