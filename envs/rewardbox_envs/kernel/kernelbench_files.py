"""KernelBench's files, as rows."""

import os
import re
from pathlib import Path
from typing import Any

from rewardbox import InvalidTask, TaskSet, load_tasks
from rewardbox.authoring import open_text
from rewardbox_envs.shared import syntax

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
        if _is_a_task(code):
            row = {"version": FORMAT_VERSION, "task_id": "/".join([*folders, file.stem])}
            rows.append(row | {"level": int(level[1]) if level else 0, "code": code})
    if not rows:
        raise InvalidTask(f"{path} holds no Python file that defines get_inputs")
    return rows


def _is_a_task(code: str) -> bool:
    """One that is not valid Python may be, and is kept so that its fault is shown."""
    if "get_inputs" not in code:
        return False
    statements = syntax.parse_leniently(code)
    return not statements or any(getattr(each, "name", "") == "get_inputs" for each in statements)
