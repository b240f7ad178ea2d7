"""A row of `rewardbox export --for swift`."""

from typing import Any

from rewardbox import Environment
from rewardbox.plugin import with_columns
from rewardbox_swift.rewards import NOT_COLUMNS

# ms-swift would put these in the chat, or take them for a chat or for a pair of replies.
_CHAT_COLUMNS = {"conversation", "conversations", "system", "system_prompt", "objects"}
_CHAT_COLUMNS |= {"rejected_messages", "rejected_response"}
# It would take these for parts of a rollout, in which a null is an error.
_ROLLOUT_COLUMNS = {"response_loss_mask", "rollout_logprobs", "routed_experts"}


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    messages = [{"role": "user", "content": env.prompt}]
    return {"messages": messages, "task_id": task_id, "environment": env.to_json()}


def carry_columns(row: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    return with_columns(row, columns, _CHAT_COLUMNS | _ROLLOUT_COLUMNS | NOT_COLUMNS)


def to_kept_row(row: dict[str, Any]) -> dict[str, Any]:
    """Without `messages`, ms-swift guesses at columns such as `question`, and renames them."""
    others = {name: value for name, value in row.items() if name != "prompt"}
    return carry_columns({"messages": row["prompt"]}, others)
