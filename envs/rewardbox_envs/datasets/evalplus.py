"""EvalPlus's own files, which store inputs and leave the outputs to the reference."""

import ast
import functools
from collections.abc import Mapping
from importlib import resources
from typing import Any

from pydantic_core import to_json

from rewardbox import RowFormat
from rewardbox_envs.code import syntax
from rewardbox_envs.code.judges.suite import ENTRY_POINT
from rewardbox_envs.datasets import columns


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    prompt, entry_point = columns.text(row, "prompt"), columns.text(row, "entry_point").strip()
    solution = columns.text(row, "canonical_solution")
    inputs = [
        *(columns.nested(row, "base_input") or []),
        *(columns.nested(row, "plus_input") or []),
    ]
    # HumanEval+ gives a header to complete. MBPP+ gives a docstring that ends in an example.
    is_header = syntax.signature(syntax.parse_leniently(prompt), entry_point) is not None
    examples = (
        [] if is_header else [*prompt.split("\n"), *columns.text(row, "assertion").split("\n")]
    )
    calls, as_sets = _read_examples(examples, entry_point)
    settings = {
        "reference": prompt + solution,
        "entry_point": entry_point,
        "inputs": inputs,
        "tolerance": float(row.get("atol") or 1e-6),
        "examples": calls,
        "as_sets": as_sets,
    }
    packed = to_json(settings, inf_nan_mode="constants").decode()
    return {
        "kind": "asserts",
        "task": "Complete this function." if is_header else prompt.strip().strip('"').strip(),
        "starter": prompt if is_header else "",
        "entry_point": entry_point,
        "reference": solution,
        "setup": f"{_oracle_source()}\noracle = Oracle({packed!r})",
        "tests": [f"assert oracle.agrees({ENTRY_POINT}, {i})" for i in range(len(inputs))],
        "scoring": "all",
    }


def _read_examples(lines: list[str], entry_point: str) -> tuple[list[str], bool]:
    """The arguments of each example, as source, and whether its result is compared as a set."""
    asserts = [line.strip() for line in lines if line.strip().startswith("assert")]
    calls = [
        node
        for line in asserts
        for statement in syntax.parse_leniently(line)
        for node in ast.walk(statement)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == entry_point
    ]
    sources = [f"[{', '.join(map(ast.unparse, call.args))}]" for call in calls]
    return sources, any(f"set({entry_point}(" in line for line in asserts)


@functools.cache
def _oracle_source() -> str:
    return resources.files(__package__).joinpath("evalplus_oracle.py").read_text()


FORMAT = RowFormat(("prompt", "entry_point", "canonical_solution", "base_input"), _fields)
