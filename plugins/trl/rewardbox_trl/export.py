"""A row of `rewardbox export --for trl`."""

from typing import Any

from rewardbox import Environment
from rewardbox.plugin import TASK_COLUMN


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    prompt = [{"role": "user", "content": env.prompt}]
    # Not in `environment`, from which TRL takes the name of a row's factory.
    return {"prompt": prompt, "task_id": task_id, TASK_COLUMN: env.to_json()}
