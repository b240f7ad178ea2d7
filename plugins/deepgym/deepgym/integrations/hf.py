"""The Hub. Tasks are pushed in rewardbox's layout, and loaded from that or from DeepGym's."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import rewardbox
import rewardbox_hub
from deepgym.models import Environment, native
from rewardbox.plugin import require
from rewardbox_hub import push_results_to_hub

__all__ = [
    "environment_from_dict",
    "environment_to_dict",
    "load_environment_from_hub",
    "push_environment_to_hub",
    "push_results_to_hub",
]


def push_environment_to_hub(
    env: Environment,
    repo_id: str,
    env_name: str = "",
    *,
    private: bool = False,
    token: str | None = None,
) -> str:
    push = rewardbox_hub.push_environment_to_hub
    return push(native(env), repo_id, env_name, private=private, token=token)


def load_environment_from_hub(
    repo_id: str, env_name: str | None = None, *, split: str = "train", token: str | None = None
) -> Environment:
    """The task called `env_name`, or else the first."""
    hub = require("huggingface_hub", extra="hub")
    api = hub.HfApi(endpoint=os.environ.get("HF_ENDPOINT"), token=token)
    files = sorted(file.rfilename for file in api.dataset_info(repo_id).siblings or [])
    if "tasks.jsonl" in files:
        found = rewardbox_hub.load_environment_from_hub(repo_id, env_name, token=token)
        first = found if isinstance(found, rewardbox.Environment) else next(iter(found.values()))
        return Environment.from_rewardbox(first)
    for row in _rows(api, repo_id, [name for name in files if name.startswith(f"data/{split}-")]):
        if env_name in (None, row.get("env_name")):
            return environment_from_dict(row)
    raise ValueError(f"the split {split!r} of {repo_id} has no task called {env_name!r}")


def _rows(api: Any, repo_id: str, files: list[str]) -> Iterator[dict[str, Any]]:
    for name in files:
        path = api.hf_hub_download(repo_id, name, repo_type="dataset")
        yield from require("pyarrow.parquet", extra="parquet").read_table(path).to_pylist()


def environment_to_dict(env: Environment, env_name: str = "") -> dict[str, Any]:
    row = {"env_name": env_name or env.name or "", "schema_version": "1.0"}
    row |= env.model_dump(include={"task", "verifier_code", "timeout"})
    row["test_cases"] = "" if env.test_cases is None else json.dumps(env.test_cases)
    # A built-in task has no verifier's text to stand for it.
    return row if env.verifier_code else row | {"rewardbox": native(env).to_json()}


def environment_from_dict(row: Mapping[str, Any]) -> Environment:
    """Read a row of schema 1.0 or 2.0."""
    if row.get("rewardbox"):
        return Environment.from_rewardbox(rewardbox.Environment.from_json(row["rewardbox"]))
    if (version := str(row.get("schema_version", "1.0"))) not in ("1.0", "2.0"):
        raise ValueError(f"the row has schema_version {version}, and only 1.0 and 2.0 are read")
    if version == "2.0":
        fields = json.loads(row["environment"])
    else:
        fields = {**row, "test_cases": json.loads(row.get("test_cases") or "null")}
    # A row must neither read a file of ours nor lower its own isolation.
    kept = {k: v for k, v in fields.items() if k not in ("verifier_path", "shared_process")}
    kept = {k: v for k, v in kept.items() if v is not None} | {"name": row.get("env_name")}
    return Environment(**kept)
