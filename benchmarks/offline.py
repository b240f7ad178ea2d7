"""The rewards that run no code: their speed, and what they pay answers that know nothing."""

import csv
import functools
import gzip
import itertools
import json
import os
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import patches
from report import compare, show
from rewardbox_envs.launch_config import config_reward, parse_answer
from rewardbox_envs.patch import patch_reward
from rewardbox_envs.patch.metrics import METRICS
from rewardbox_envs.patch.task import BEST_METRIC

GRID = {
    "BLOCK_SIZE_M": (16, 32, 64, 128, 256),
    "BLOCK_SIZE_N": (32, 64, 128, 256),
    "BLOCK_SIZE_K": (32, 64, 128, 256),
    "GROUP_SIZE_M": (1, 4, 8, 16, 32, 64),
    "num_warps": (2, 4, 8),
    "num_stages": (2, 3, 4, 5),
}
CONFIGS = [dict(zip(GRID, values, strict=True)) for values in itertools.product(*GRID.values())]


def patch_speed() -> None:
    if not (commits := patches.commits()):
        print("patch speed: skipped, since the commits are not here. See docs/performance.md.")
        return
    edits = [
        (commit, predicted, commit.reply(predicted))
        for commit in commits
        for predicted in (commit.after, commit.half(), commit.lazy("replace them with pass"))
        if predicted and predicted.splitlines() != commit.before.splitlines()
    ]

    def rate(score: Callable[..., float], scores: dict[int, float]) -> float:
        started = time.perf_counter()
        found = [score(*edit) for edit in edits]
        seconds = time.perf_counter() - started
        assert all(scores.setdefault(n, s) == s for n, s in enumerate(found)), "the scores differ"
        return len(edits) / seconds

    for metric, goal in (("lines", 1), ("swe_rl", 8)):
        timed = functools.partial(rate, scores={})
        ours = functools.partial(
            timed, lambda c, _, reply, m=metric: patch_reward(reply, *c, metric=m)
        )
        theirs = functools.partial(
            timed, lambda c, text, _, m=metric: patches.on_difflib(m, c, text)
        )
        compare(f"{metric}, against difflib", goal, ours, theirs)


def patch_quality() -> None:
    if not (commits := patches.commits()):
        print("patch quality: skipped, since the commits are not here. See docs/performance.md.")
        return
    edits = [_edits_to(commit, commits[number - 7]) for number, commit in enumerate(commits)]
    shares = {}
    for metric in METRICS:
        rows = [
            {
                name: max(patch_reward(commit.reply(text), *commit, metric=metric), 0)
                for name, text in texts.items()
            }
            for commit, texts in zip(commits, edits, strict=True)
        ]
        assert {row["true edit"] for row in rows} == {1}
        names = dict.fromkeys(name for row in rows for name in row)
        means = {name: fmean(row[name] for row in rows if name in row) for name in names}
        print(f"{metric}:", ", ".join(f"{name} {mean:.2f}" for name, mean in means.items()))
        for part, halves in patches.PARTS.items():
            halved = [row for at, row in enumerate(rows) if at % 2 in halves and "half" in row]
            wins = [row["half"] > max(row[name] for name in patches.LAZY) for row in halved]
            shares[part, metric] = fmean(wins)
            print(f"  {part}: half beats all five lazy edits on {fmean(wins):.0%} of {len(wins)}")
    share = shares["second half", BEST_METRIC]
    show(
        f"{BEST_METRIC}: half beats the lazy edits",
        share,
        "in the second half",
        0.75,
        share >= 0.75,
    )


def _edits_to(commit: patches.Commit, other: patches.Commit) -> dict[str, str]:
    foreign = [line for _, _, new in other.changes() for line in new][:5]
    edits = {"true edit": commit.after, "half": commit.half()}
    edits |= {policy: commit.lazy(policy) for policy in patches.LAZY}
    edits |= {
        "repeat the lines": commit.rewritten(lambda old, new: old + old),
        "another commit's lines": commit.rewritten(lambda old, new: foreign),
        "true edit with a syntax error": f"{commit.after}(\n",
    }
    return {name: text for name, text in edits.items() if text is not None}


def hostile_text() -> None:
    units = ["<<<<<<< SEARCH\n", "<<<<<<< SEARCH\na\n=======\n", "<", "=======\n", "@@ -1 +1 @@\n"]
    units += ["{", '{"a":', "{'num_warps':[", '{"a":"', '"</think>"', "{a:1,", "{ #", "\n"]
    replies = [unit * ((1 << 20) // len(unit)) for unit in units]
    readers = (parse_answer, lambda reply: patch_reward(reply, "a\n", "b\n"))
    worst = max(_seconds(read, reply) for reply in replies for read in readers) * 1000
    show("1 MB of unclosed markers or braces", worst, "ms, at worst", 100, worst < 100)
    slowest, name = max(
        (_seconds(functools.partial(patch_reward, metric=metric), *texts), f"{name}, {metric}")
        for name, *texts in patches.hostile()
        for metric in METRICS
    )
    show(f"slowest patch: {name}", slowest, "s", 1, slowest < 1)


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


def _seconds(function: Callable[..., object], *args: str) -> float:
    started = time.process_time()
    function(*args)
    return time.process_time() - started
