"""A row of `rewardbox export --for slime`."""

from typing import Any

from rewardbox import Environment


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    prompt = [{"role": "user", "content": env.prompt}]
    return {"prompt": prompt, "label": env.to_json(), "metadata": {"task_id": task_id}}


def to_kept_row(row: dict[str, Any]) -> dict[str, Any]:
    """slime refuses a file in which any row lacks the label."""
    return {"label": None, **row}
