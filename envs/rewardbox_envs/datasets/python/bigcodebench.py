"""BigCodeBench: a header to complete, and a `unittest` suite that patches the answer's modules."""

import sys
from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets import conventions
from rewardbox_envs.shared import columns, syntax


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    starter, tests = columns.text(row, "complete_prompt"), columns.text(row, "test")
    body = columns.text(row, "canonical_solution")
    fields = {
        "kind": "asserts",
        "task": "Complete this function.",
        "starter": starter,
        "entry_point": columns.text(row, "entry_point").strip(),
        "tests": tests,
        "reference": body or None,
        "libraries": sorted({"numpy"} | _libraries(starter + body) | _libraries(tests)),
        "shared_process": True,
    }
    return conventions.BIGCODEBENCH.applied_to(fields)


def _libraries(source: str) -> set[str]:
    modules = syntax.imported_modules(source)
    return {name for name in modules if name.partition(".")[0] not in sys.stdlib_module_names}


FORMAT = RowFormat(("complete_prompt", "test", "entry_point"), _fields)
