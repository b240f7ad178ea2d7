"""A row of `rewardbox export --for skyrl`."""

from typing import Any

from rewardbox import Environment


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    return {
        "data_source": "rewardbox",
        "prompt": [{"role": "user", "content": env.prompt}],
        "env_class": "rewardbox",
        "reward_spec": {"method": "rule", "ground_truth": env.to_json()},
        "extra_info": {"task_id": task_id},
    }
