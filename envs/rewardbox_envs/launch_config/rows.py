"""Rows with `best_config`, or with a measured `sweep`."""

import json
import math
from collections.abc import Mapping
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets import columns

FORMAT_VERSION = 1

_LATENCY_NAMES = ("latency", "latency_ms", "latency_us", "time_ms", "time_us", "time")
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
    best = _present(columns.nested(row, "best_config") or {})
    sweep = [_timing(_present(record)) for record in columns.records(row, "sweep")]
    fastest = min(sweep, key=lambda timing: timing["latency"] or math.inf, default={"config": best})
    return {
        "kind": "launch_config",
        "task": columns.text(row, "prompt", "question", "task") or _describe(row),
        "best_config": best,
        "key_weights": _present(columns.nested(row, "key_weights") or {}),
        "sweep": sweep,
        "reference": json.dumps(fastest["config"]),
    }


def _present(record: Mapping[str, Any]) -> dict[str, Any]:
    """Arrow gives each config the keys of all, and pandas then makes the integers floats."""
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in record.items()
        if value is not None and value == value
    }


def _timing(record: dict[str, Any]) -> dict[str, Any]:
    name = next((name for name in _LATENCY_NAMES if name in record), "latency")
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
