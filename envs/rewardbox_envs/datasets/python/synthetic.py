"""KodCode and AceCode: questions and tests that were written by models."""

import functools
from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets import conventions, shapes
from rewardbox_envs.datasets.plain import has_program_cases
from rewardbox_envs.python.asserts import helper_owners
from rewardbox_envs.shared import columns, syntax
from rewardbox_envs.shared.units import Unit


def _kodcode(tests_column: str, row: Mapping[str, Any]) -> dict[str, Any]:
    task, solution = columns.problem(row), columns.text(row, "solution", "response")
    fields = shapes.read(row, tests_column)
    if fields["kind"] == "asserts":  # the style `online_judge` has programs
        fields = conventions.KODCODE.applied_to(fields)
        # A question often leaves out the names that its tests call.
        if unsaid := "\n".join(_unsaid_headers(row, task, solution, str(fields["tests"]))):
            task = f"{task}\n\nThe tests use:\n```python\n{unsaid}\n```"
    return {"task": task, "reference": solution or None, **fields}


def _unsaid_headers(row: Mapping[str, Any], task: str, solution: str, tests: str) -> list[str]:
    """The model is not asked for a helper with which the tests judge it."""
    infos = columns.records(row, "test_info")
    headers = {info.get("function_name"): info.get("function_declaration") for info in infos}
    unsaid = {name: header for name, header in headers.items() if header and header not in task}
    if unsaid and len(headers) > 1:
        script = Unit(syntax.parse_leniently(tests))
        problem = helper_owners.Problem(task, syntax.parse_leniently(solution), [], set())
        for name in helper_owners.deciding_names(
            script.statements, script.globals - script.binds, problem
        ):
            unsaid.pop(name, None)
    return list(unsaid.values())


def _acecode(row: Mapping[str, Any]) -> dict[str, Any]:
    distinct = dict.fromkeys(test.strip() for test in columns.strings(row, "test_cases"))
    return {"kind": "asserts", "task": columns.text(row, "question"), "tests": list(distinct)}


KODCODE = RowFormat(("question", "test"), functools.partial(_kodcode, "test"))
KODCODE_FILES = RowFormat(("test_code",), functools.partial(_kodcode, "test_code"))
ACECODE = RowFormat(("question", "test_cases"), _acecode, lambda row: not has_program_cases(row))
