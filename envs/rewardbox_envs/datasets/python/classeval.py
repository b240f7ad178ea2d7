"""ClassEval: the skeleton of a class to complete, and `unittest` classes."""

from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.datasets import conventions
from rewardbox_envs.shared import columns


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    skeleton = columns.text(row, "skeleton").strip()
    if not skeleton:
        raise InvalidTask("skeleton: expected the text of the class that is to be completed")
    fields = {
        "kind": "asserts",
        # Not every skeleton is valid Python, so only the imports are starter code.
        "task": f"Complete this class.\n\n```python\n{skeleton}\n```",
        "starter": "\n".join(columns.strings(row, "import_statement")),
        "entry_point": columns.text(row, "class_name").strip(),
        "tests": columns.text(row, "test"),
        "reference": columns.text(row, "solution_code") or None,
    }
    return conventions.CLASSEVAL.applied_to(fields)


FORMAT = RowFormat(("skeleton", "test"), _fields)
