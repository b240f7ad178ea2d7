"""How `speed="estimated"` orders right kernels whose times were measured on a GPU."""

import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.agreement.known_answers import clone_of, fenced
from rewardbox import Scorer
from rewardbox_envs.kernel import KernelTask

# The run left TF32 on. It does not name its GPU, and its references' times fit this one.
_FIELDS: dict[str, Any] = {
    "hybrid": True,
    "allow_tf32": True,
    "tolerance": 1e-2,
    "target": "RTX4090",
}
_SAME_CONDITIONS = 1.1  # the most by which the reference's times may differ within a pair


class Timed(NamedTuple):
    task: str
    milliseconds: float
    reference_milliseconds: float
    estimated_speedup: float
    score: float


Pair = tuple[Timed, Timed]  # the one that was measured as faster is first


def pairs_of(answers: list[Timed]) -> Iterator[Pair]:
    for fast, slow in itertools.combinations(sorted(answers), 2):
        low, high = sorted([fast.reference_milliseconds, slow.reference_milliseconds])
        if fast.task == slow.task and high <= _SAME_CONDITIONS * low:
            yield fast, slow


def row_of(answers: list[Timed]) -> list[str]:
    def share(pairs: list[Pair], holds: Callable[[Timed, Timed], bool]) -> str:
        count = sum(itertools.starmap(holds, pairs))
        return f"{count} of {len(pairs)} ({count / max(1, len(pairs)):.0%})"

    pairs = [*pairs_of(answers)]
    apart = [(fast, slow) for fast, slow in pairs if slow.milliseconds > 1.5 * fast.milliseconds]
    scored_apart = [(fast, slow) for fast, slow in pairs if fast.score != slow.score]
    return [
        str(len(answers)),
        share(apart, lambda fast, slow: fast.estimated_speedup > slow.estimated_speedup),
        share(apart, lambda fast, slow: fast.estimated_speedup == slow.estimated_speedup),
        share(scored_apart, lambda fast, slow: fast.score < slow.score),
    ]


def _estimated(rows: list[dict[str, Any]]) -> Iterator[Timed]:
    def pair_for(row: dict[str, Any]) -> tuple[KernelTask, str]:
        code, answer = (
            (clone_of(row["repo"]) / row[key]).read_text() for key in ("task", "answer")
        )
        return KernelTask(code=code, speed="estimated", **_FIELDS), fenced(answer)

    with Scorer() as scorer:
        for row, result in zip(rows, scorer.stream(map(pair_for, rows)), strict=True):
            if speedup := result.reward_components.get("estimated_speedup"):
                yield Timed(row["task"], row["ms"], row["reference_ms"], speedup, result.score or 0)


def print_table() -> None:
    index = Path(os.environ.get("REWARDBOX_TEST_DATA", ""), "gpu_times.index.jsonl")
    rows = [*map(json.loads, index.read_text().splitlines())] if index.is_file() else []
    if not (rows and clone_of(rows[0]["repo"]).is_dir()):
        print(f"Skipped: it needs {index}, and a clone of Alisehen/LLMKernel", file=sys.stderr)
        return
    answers = [*_estimated(rows)]
    print("| Level | Answers | Over 1.5 times apart, and in order | Tied | Scores reversed |")
    print("|---|---|---|---|---|")
    for level in "level1", "level2", "level3", "level":
        chosen = [answer for answer in answers if level in answer.task]
        print(f"| {level.removeprefix('level') or 'All'} | {' | '.join(row_of(chosen))} |")
