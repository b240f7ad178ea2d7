"""A row of `rewardbox export --for verl`, or `--for verl-tool`."""

from typing import Any

from rewardbox import Environment
from rewardbox.plugin import NeverNull, ground_truth_of, nest_columns

# verl reads these from the row itself. A reward sees no other column but through `extra_info`.
_OUTER_COLUMNS = ("data_source", "ability", "agent_name", "tools", "images", "videos", "audios")


def to_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    return {
        "data_source": "rewardbox",
        "prompt": [{"role": "user", "content": env.prompt}],
        "ability": env.task_family or env.kind,
        # As text: a struct would gain every field that any other row's task has.
        "reward_model": {"style": "rule", "ground_truth": env.to_json()},
        "extra_info": {"index": number, "task_id": task_id},
    }


def to_tool_row(number: int, task_id: str, env: Environment) -> dict[str, Any]:
    """A tool is given nothing of its row but this."""
    row = to_row(number, task_id, env)
    row["extra_info"]["tools_kwargs"] = {"submit": {"create_kwargs": {"task": env.to_json()}}}
    return row


def carry_columns(row: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    others = dict(columns)
    outer = {name: others.pop(name) for name in _OUTER_COLUMNS if name in others}
    ours = dict(row["extra_info"])
    index, our_tools = ours.pop("index"), ours.pop("tools_kwargs", None)
    row = nest_columns({**row, **outer, "extra_info": ours}, "extra_info", others)
    row["data_source"], info = str(row["data_source"]), row["extra_info"]
    info.setdefault("index", index)
    if our_tools:
        info["tools_kwargs"] = {**info.get("tools_kwargs", {}), **our_tools}
        if info.get("tool_selection"):
            info["tool_selection"] = list(dict.fromkeys([*info["tool_selection"], *our_tools]))
    # verl has defaults for these only where the whole file lacks them.
    agent = "tool_agent" if info.get("tools_kwargs") else "single_turn_agent"
    row["agent_name"] = NeverNull(row.get("agent_name"), agent)
    for name in ("tools_kwargs", "interaction_kwargs"):
        info[name] = NeverNull(info.get(name), {})
    return row


def to_kept_row(row: dict[str, Any]) -> dict[str, Any]:
    """verl reads `data_source` and `reward_model.ground_truth` before it calls any reward."""
    columns = dict(row)
    own = columns.pop("reward_model") if isinstance(row.get("reward_model"), dict) else {}
    needed = {
        "data_source": "unknown",
        "prompt": columns.pop("prompt"),
        "reward_model": {"style": "rule", **own, "ground_truth": ground_truth_of(row)},
        "extra_info": {"index": 0, "task_id": columns.pop("task_id")},
    }
    return carry_columns(needed, columns)
