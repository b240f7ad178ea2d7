"""MBPP, full or sanitized: a sentence, and a list of asserts. MBPP+ has a longer script too."""

from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets.python import evalplus
from rewardbox_envs.shared import columns


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    if evalplus.has_its_script(row):
        return evalplus.from_script(row)
    setup = [*columns.strings(row, "test_imports"), columns.text(row, "test_setup_code")]
    return {
        "kind": "asserts",
        "task": columns.text(row, "text", "prompt"),
        "entry_point": columns.text(row, "entry_point"),
        "setup": "\n".join(setup),
        "tests": columns.text(row, "test")
        or [t.strip() for t in columns.strings(row, "test_list")],
        "reference": columns.text(row, "code") or None,
    }


FORMAT = RowFormat(("test_list",), _fields)
