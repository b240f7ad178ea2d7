"""KernelBench's rows, and the rows of KernelBook and Dr. Kernel, which follow them."""

import ast
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.kernel.kernelbench_files import FORMAT_VERSION
from rewardbox_envs.shared import columns, syntax
from rewardbox_envs.shared.columns import Row

FUNCTIONS = ("get_inputs", "get_init_inputs")
"""What the code of every such task defines."""


def _fields(row: Row) -> dict[str, Any]:
    columns.check_version(row, FORMAT_VERSION)
    reference = columns.text(row, "reference") or None
    return {"kind": "kernel", "code": columns.text(row, "code"), "reference": reference}


def fields_for(code: str, entry_point: object = None) -> dict[str, Any]:
    """Unless it is named, the reference is `Model`, or else the last class."""
    statements = syntax.parse_leniently(code)
    if "_paritybench_helpers" in syntax.needed_modules(statements):
        raise InvalidTask("it imports `_paritybench_helpers`, which is not a published package")
    classes = [statement.name for statement in statements if isinstance(statement, ast.ClassDef)]
    usual = classes[-1] if classes and "Model" not in classes else "Model"
    return {"kind": "kernel", "code": code, "entry_point": entry_point or usual}


def _kernelbook(row: Row) -> dict[str, Any]:
    """Its `triton_code` is no reference, since it was written by Inductor and needs its helpers."""
    return fields_for(columns.text(row, "python_code"), columns.text(row, "entry_point").strip())


FORMAT = RowFormat(("code", "level"), _fields)
KERNELBOOK = RowFormat(("python_code", "entry_point"), _kernelbook)
