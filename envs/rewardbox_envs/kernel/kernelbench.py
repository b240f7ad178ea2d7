"""KernelBench's rows and files, and the rows of KernelBook and Dr. Kernel, which follow them."""

import ast
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rewardbox import InvalidTask, RowFormat, TaskSet, load_tasks
from rewardbox.authoring import open_text
from rewardbox_envs.code import syntax
from rewardbox_envs.datasets import columns

FORMAT_VERSION = 1


def load_kernelbench(path: str | os.PathLike[str], **overrides: Any) -> TaskSet:
    """A task for one Python file, or for each under a folder, with an id like `level1/19_ReLU`."""
    return load_tasks(read_rows(Path(path).expanduser()), **overrides)


def read_rows(path: Path) -> list[dict[str, Any]]:
    rows = []
    for file in [path] if path.is_file() else sorted(path.rglob("*.py")):
        with open_text(file) as text:
            code = text.read()
        level = re.fullmatch(r"level(\d+)", file.parent.name)
        folders = [file.parent.name] if level else file.relative_to(path).parent.parts
        if "get_inputs" in code:
            row = {"version": FORMAT_VERSION, "task_id": "/".join([*folders, file.stem])}
            rows.append(row | {"level": int(level[1]) if level else 0, "code": code})
    if not rows:
        raise InvalidTask(f"{path} holds no Python file that defines get_inputs")
    return rows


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
