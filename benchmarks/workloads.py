"""The work that both sides of a comparison are given."""

import gzip
import json
import os
import random
import runpy
from pathlib import Path
from typing import Any

from rewardbox_envs.code import Call, FunctionTask

Row = dict[str, Any]

ANSWERS = Path(__file__).parent / "answers"


def answers(name: str, count: int) -> list[str]:
    """Correct answers that differ in their code, so that no scorer can skip one as a repeat."""
    code = (ANSWERS / f"{name}.py").read_text()
    return [f"{code}\nVARIANT = {number}\n" for number in range(count)]


def small_coin_change() -> FunctionTask:
    """25 cases with amounts up to 200."""
    coin_change = runpy.run_path(str(ANSWERS / "coin_change.py"))["coin_change"]
    rng = random.Random(0)
    inputs = [(rng.sample(range(1, 21), rng.randint(2, 5)), rng.randint(0, 200)) for _ in range(25)]
    cases = [Call(args=(list(c), amount), expected=coin_change(c, amount)) for c, amount in inputs]
    return FunctionTask(entry_point="coin_change", cases=tuple(cases))


def stdin_cases(count: int, seed: int | str = 0) -> Row:
    """Cases in APPS's form: read 100 numbers, and print how many differ and their sum."""
    rng = random.Random(seed)
    lists = [[rng.randint(1, 1000) for _ in range(100)] for _ in range(count)]
    return {
        "inputs": [f"{len(numbers)}\n{' '.join(map(str, numbers))}\n" for numbers in lists],
        "outputs": [f"{len(set(numbers))}\n{sum(numbers)}\n" for numbers in lists],
    }


def real_completions() -> tuple[list[Row], list[Row]] | None:
    """HumanEval and 2,624 samples of CodeGen-16B, if `$REWARDBOX_TEST_DATA` has them."""
    folder = Path(os.environ.get("REWARDBOX_TEST_DATA", ""))
    paths = [folder / "humaneval.jsonl.gz", folder / "humaneval_completions.jsonl.gz"]
    if not all(path.is_file() for path in paths):
        return None
    tasks, samples = (
        [json.loads(x) for x in gzip.decompress(p.read_bytes()).splitlines()] for p in paths
    )
    return tasks, samples
