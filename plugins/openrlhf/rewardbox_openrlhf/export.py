"""A row of `rewardbox export --for openrlhf`."""

from typing import Any

from rewardbox import Environment
from rewardbox.plugin import ground_truth_of, with_columns


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    # The label is all that OpenRLHF passes on of a row.
    return {"prompt": env.prompt, "label": env.to_json(), "task_id": task_id}


def carry_columns(row: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    """OpenRLHF splits its evaluation by `datasource`."""
    source = columns.get("datasource", columns.get("data_source", "default"))
    return with_columns({**row, "datasource": str(source)}, columns)


def to_kept_row(row: dict[str, Any]) -> dict[str, Any]:
    label = row.get("label", ground_truth_of(row))
    return carry_columns({"label": label}, row)
