"""Rows with `best_config`, or with a measured `sweep`."""

import json
import math
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.launch_config.task import LaunchConfigTask
from rewardbox_envs.launch_config.tuned import FORMAT_VERSION
from rewardbox_envs.shared import columns

_LATENCY_NAMES = ("latency", "latency_ms", "latency_us", "time_ms", "time_us", "time", "ms")
_FACTS = {
    "device": "GPU",
    "m": "Tokens in the batch (M)",
    "e": "Experts (E)",
    "n": "Output size of one shard (N)",
    "k": "Input size (K)",
    "dtype": "Data type",
    "block_shape": "Quantisation block",
    "variant": "Variant",
    "triton_version": "Triton",
}


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    columns.check_version(row, FORMAT_VERSION)
    best = _present(columns.record(row, "best_config", "a value for each key of the config"))
    records = columns.records(row, "sweep")
    name = next((name for name in _LATENCY_NAMES if any(name in r for r in records)), None)
    if records and not name:
        raise InvalidTask(f"sweep: its items need one of {', '.join(_LATENCY_NAMES)}")
    fields: dict[str, Any] = {
        "kind": "launch_config",
        "task": columns.text(row, "prompt", "question", "task") or _describe(row),
        "best_config": best,
        "key_weights": _present(columns.record(row, "key_weights", "a weight for each key")),
        "sweep": [_timing(record, str(name)) for record in records],
    }
    return fields | {"reference": json.dumps(LaunchConfigTask(**fields).best)}


def _present(record: Mapping[str, Any]) -> dict[str, Any]:
    """Arrow gives each config the keys of all, and pandas then makes the integers floats."""
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in record.items()
        if value is not None and value == value
    }


def _timing(record: dict[str, Any], name: str) -> dict[str, Any]:
    if name not in record:
        raise InvalidTask(f"sweep: an item lacks {name!r}. For a config that failed, make it null.")
    record = _present(record)
    latency = record.pop(name, None)
    config = _present(record["config"]) if "config" in record else record
    return {"config": config, "latency": None if latency == math.inf else latency}


def _describe(row: Mapping[str, Any]) -> str:
    facts = [f"- {label}: {row[column]}" for column, label in _FACTS.items() if column in row]
    if not facts:
        return "Choose the fastest launch config."
    kernel = "a fused mixture-of-experts matmul" if "e" in row else "a matmul"
    return "\n".join([f"Choose the fastest Triton launch config for {kernel}.", "", *facts])


BEST_CONFIG = RowFormat(("best_config",), _fields)
SWEEP = RowFormat(("sweep",), _fields)
