"""KernelBench's rows, and the rows of KernelBook and Dr. Kernel, which follow them."""

import ast
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.kernel.kernelbench_files import FORMAT_VERSION
from rewardbox_envs.shared import columns, syntax


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    columns.check_version(row, FORMAT_VERSION)
    reference = columns.text(row, "reference") or None
    return {"kind": "kernel", "code": columns.text(row, "code"), "reference": reference}


def is_a_task(text: str) -> bool:
    return "def get_inputs(" in text and "def get_init_inputs(" in text


def fields_for(code: str, entry_point: object = None) -> dict[str, Any]:
    """Unless it is named, the reference is `Model`, or else the last class."""
    if "_paritybench_helpers" in code:
        raise InvalidTask("it imports `_paritybench_helpers`, which is not a published package")
    statements = syntax.parse_leniently(code)
    classes = [statement.name for statement in statements if isinstance(statement, ast.ClassDef)]
    usual = classes[-1] if classes and "Model" not in classes else "Model"
    return {"kind": "kernel", "code": code, "entry_point": entry_point or usual}


def _kernelbook(row: Mapping[str, Any]) -> dict[str, Any]:
    """Its `triton_code` is no reference, since it was written by Inductor and needs its helpers."""
    return fields_for(columns.text(row, "python_code"), columns.text(row, "entry_point").strip())


FORMAT = RowFormat(("code", "level"), _fields)
KERNELBOOK = RowFormat(("python_code", "entry_point"), _kernelbook)
