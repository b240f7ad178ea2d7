"""What the launch-config reward pays answers that know nothing, and how it tracks latency."""

import csv
import functools
import gzip
import itertools
import json
import os
import random
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.report import show
from rewardbox_envs.launch_config import config_reward

GRID = {
    "BLOCK_SIZE_M": (16, 32, 64, 128, 256),
    "BLOCK_SIZE_N": (32, 64, 128, 256),
    "BLOCK_SIZE_K": (32, 64, 128, 256),
    "GROUP_SIZE_M": (1, 4, 8, 16, 32, 64),
    "num_warps": (2, 4, 8),
    "num_stages": (2, 3, 4, 5),
}
CONFIGS = [dict(zip(GRID, values, strict=True)) for values in itertools.product(*GRID.values())]


def config_baselines() -> None:
    path = Path(os.environ.get("REWARDBOX_TEST_DATA", ""), "moe_configs.jsonl.gz")
    if not path.is_file():
        print("launch configs: skipped, since $REWARDBOX_TEST_DATA does not hold them")
        return
    rows = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    rng = random.Random(0)
    chance = fmean(config_reward(rng.choice(CONFIGS), row["best_config"]) for row in rows * 5)
    constant = best_answer(rows)
    always = fmean(config_reward(constant, row["best_config"]) for row in rows)
    shapes = sorted({(row["E"], row["N"]) for row in rows})
    groups: dict[int, list[Any]] = defaultdict(list)
    for row in rows:
        groups[row["M"]].append(row | {"fold": shapes.index((row["E"], row["N"])) % 5})
    looked_up = []
    for group, fold in itertools.product(groups.values(), range(5)):
        known = [row for row in group if row["fold"] != fold]
        answer = best_answer(known) if known else constant
        looked_up += [config_reward(answer, r["best_config"]) for r in group if r["fold"] == fold]
    print(f"launch configs: random {chance:.2f}, lookup by M {fmean(looked_up):.2f}")
    show(f"best constant {tuple(constant.values())}", always, "", 0.3, always <= 0.3)


def config_latency() -> None:
    """How well the distance reward ranks configs whose latency is known."""
    path = Path(os.environ.get("REWARDBOX_TEST_DATA", ""), "gemm_sweep.csv.gz")
    if not path.is_file():
        print("latency: skipped, since $REWARDBOX_TEST_DATA does not hold the sweep")
        return
    sweeps = defaultdict(list)
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            device, latency = row.pop("device"), float(row.pop("time_ms"))
            sweeps[device].append((latency, {key: int(value) for key, value in row.items()}))
    for device, sweep in sweeps.items():
        fastest, best = min(sweep, key=lambda pair: pair[0])
        rewards = np.array(
            [config_reward(c, best, weights=dict.fromkeys(best, 1)) for _, c in sweep]
        )
        speeds = fastest / np.array([latency for latency, _ in sweep])
        spearman, ties = (
            np.corrcoef(_ranks(rewards), _ranks(speeds))[0, 1],
            rewards[speeds > 1 / 1.05],
        )
        print(f"{device}: Spearman {spearman:.2f}; within 5% of the best, {ties.mean():.2f}")


def _ranks(values: Any) -> Any:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


def best_answer(rows: list[Any]) -> dict[str, int]:
    """The reward is a product over the keys, so each key's factors are worked out once."""
    counts = Counter(tuple(map(row["best_config"].get, GRID)) for row in rows)
    totals = [np.array([*counts.values()], float)]
    for place, (key, values) in enumerate(GRID.items()):
        factors = [
            np.array([_factor(key, value, best[place]) for best in counts]) for value in values
        ]
        totals = [total * factor for total in totals for factor in factors]
    return CONFIGS[int(np.argmax(np.sum(totals, axis=1)))]


@functools.cache
def _factor(key: str, value: int, best: int | None) -> float:
    return config_reward({key: value}, {key: best}) if best else 1.0
