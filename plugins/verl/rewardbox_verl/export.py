"""A row of `rewardbox export --for verl`, or `--for verl-tool`."""

from typing import Any

from rewardbox import Environment


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    return {
        "data_source": "rewardbox",
        "prompt": [{"role": "user", "content": env.prompt}],
        "ability": "math" if env.kind == "maths" else "code",
        # As text: a struct would gain every field that any other row's task has.
        "reward_model": {"style": "rule", "ground_truth": env.to_json()},
        "extra_info": {"index": number, "task_id": task_id},
    }


def to_tool_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    """A tool is given nothing of its row but this."""
    row = to_row(number, task_id, env)
    row["extra_info"]["tools_kwargs"] = {"submit": {"create_kwargs": {"task": env.to_json()}}}
    return row
