"""A row of `rewardbox export --for swift`."""

from typing import Any

from rewardbox import Environment


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    messages = [{"role": "user", "content": env.prompt}]
    return {"messages": messages, "task_id": task_id, "environment": env.to_json()}


def to_kept_row(row: dict[str, Any]) -> dict[str, Any]:
    """Without `messages`, ms-swift guesses at columns such as `question`, and renames them."""
    others = {name: value for name, value in row.items() if name != "prompt"}
    return others | {"messages": row["prompt"]}
