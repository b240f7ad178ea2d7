"""HumanEval: a function's header to complete, and `check(candidate)`."""

from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets.python import evalplus, leetcode
from rewardbox_envs.shared import columns, syntax
from rewardbox_envs.shared.code_in_replies.blocks import find_code


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    if evalplus.has_its_script(row):
        return evalplus.from_script(row)
    prompt, entry_point = columns.text(row, "prompt"), columns.text(row, "entry_point").strip()
    task, starter = "Complete this function.", prompt
    if not syntax.parse_leniently(prompt):  # it has been reworded as an instruction
        quoted = find_code(prompt, entry_point, continues=False) or ""
        task, starter = prompt, quoted if syntax.parse_leniently(quoted) else ""
    return {
        "kind": "asserts",
        "task": task,
        "starter": starter,
        "entry_point": entry_point,
        "tests": columns.text(row, "test"),
        "reference": columns.text(row, "canonical_solution") or None,
    }


FORMAT = RowFormat(
    ("prompt", "test", "entry_point"), _fields, lambda row: not leetcode.names_a_method(row)
)
