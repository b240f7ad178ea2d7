"""A row of `rewardbox export --for openrlhf`."""

from typing import Any

from rewardbox import Environment


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    # The label is all that OpenRLHF passes on of a row.
    return {"prompt": env.prompt, "label": env.to_json(), "task_id": task_id}
