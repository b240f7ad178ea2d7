"""KodCode and AceCode: questions and tests that were written by models."""

from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets import columns
from rewardbox_envs.datasets.apps import from_lists


def _kodcode(row: Mapping[str, Any]) -> dict[str, Any]:
    task, tests = columns.text(row, "question"), columns.text(row, "test")
    shared = {"task": task, "reference": columns.text(row, "solution") or None}
    if tests.lstrip().startswith("{"):  # the style `online_judge`
        streams = columns.nested(row, "test")
        return shared | from_lists(streams["stdin"], streams["stdout"])
    # A question often leaves out the names that its tests call.
    headers = [info.get("function_declaration") for info in columns.records(row, "test_info")]
    if unsaid := "\n".join(header for header in headers if header and header not in task):
        shared["task"] = f"{task}\n\nThe tests use:\n```python\n{unsaid}\n```"
    return shared | {"kind": "asserts", "tests": tests}


def _acecode(row: Mapping[str, Any]) -> dict[str, Any]:
    distinct = dict.fromkeys(test.strip() for test in columns.strings(row, "test_cases"))
    return {"kind": "asserts", "task": columns.text(row, "question"), "tests": list(distinct)}


KODCODE = RowFormat(("question", "test"), _kodcode)
ACECODE = RowFormat(("question", "test_cases"), _acecode)
