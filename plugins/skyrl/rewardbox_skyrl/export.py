"""A row of `rewardbox export --for skyrl`."""

from typing import Any

from rewardbox import Environment
from rewardbox.plugin import ground_truth_of, nest_columns, with_columns


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    return {
        "data_source": "rewardbox",
        "prompt": [{"role": "user", "content": env.prompt}],
        "env_class": "rewardbox",
        "reward_spec": {"method": "rule", "ground_truth": env.to_json()},
        "extra_info": {"task_id": task_id},
        "task_id": task_id,
    }


def carry_columns(row: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    """SkyRL gives an environment all of its row's columns."""
    others = dict(columns)
    info = {"extra_info": others.pop("extra_info", None)}
    source = str(others.pop("data_source", row["data_source"]))
    return with_columns(nest_columns({**row, "data_source": source}, "extra_info", info), others)


def to_kept_row(row: dict[str, Any]) -> dict[str, Any]:
    """SkyRL stops at a row with no `env_class`. Ours counts it as unscored, and says why."""
    spec = {"method": "rule", "ground_truth": ground_truth_of(row)}
    return {"data_source": "unknown", "env_class": "rewardbox", "reward_spec": spec, **row}
