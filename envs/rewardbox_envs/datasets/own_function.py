"""Any row at all, if the user gives a function that scores it."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.shared import columns


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    try:
        plain = to_jsonable_python(row, fallback=lambda array: array.tolist())
    except (AttributeError, ValueError) as error:
        raise InvalidTask(f"the row holds what JSON cannot: {error}") from None
    reference = row.get("reference", row.get("answer", row.get("ground_truth")))
    return {
        "kind": "custom",
        "task": columns.problem(row),
        "reference": str(reference) if isinstance(reference, str | int | float) else None,
        "row": plain,
    }


FORMAT = RowFormat((), _fields, option="function")
