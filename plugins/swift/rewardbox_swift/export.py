"""A row of `rewardbox export --for swift`."""

from typing import Any

from rewardbox import Environment


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    # ms-swift makes a user's message of `prompt`, as it does for the other rows of a mix.
    return {"prompt": env.prompt, "task_id": task_id, "environment": env.to_json()}
