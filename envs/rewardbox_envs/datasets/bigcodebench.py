"""BigCodeBench: a header to complete, and a `unittest` suite that patches the answer's modules."""

import ast
import sys
from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.code import syntax
from rewardbox_envs.datasets import columns


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    starter, tests = columns.text(row, "complete_prompt"), columns.text(row, "test")
    body = columns.text(row, "canonical_solution")
    return {
        "kind": "asserts",
        "task": "Complete this function.",
        "starter": starter,
        "entry_point": columns.text(row, "entry_point").strip(),
        "tests": tests,
        "reference": body or None,
        "libraries": sorted({"numpy"} | _libraries(starter + body) | _libraries(tests)),
        "shared_process": True,
        # The benchmark allows a suite this long, and the first task's reference needs 25 s.
        "timeout": 240,
        "run_timeout": 240,
        "memory_mb": 4096,
    }


def _libraries(source: str) -> set[str]:
    nodes = [node for statement in syntax.parse_leniently(source) for node in ast.walk(statement)]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module}
    return {name for name in modules if name.partition(".")[0] not in sys.stdlib_module_names}


FORMAT = RowFormat(("complete_prompt", "test", "entry_point"), _fields)
