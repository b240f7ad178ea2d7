"""Maths answers, beside math-verify on its own."""

import os
from pathlib import Path

from benchmarks.report import compare
from benchmarks.speed.graders import WORKERS, our_rate, peer_rate
from rewardbox import Scorer, load_tasks
from rewardbox_envs.maths import MathsTask

_WARM_UP = [("2y", r"\boxed{y + y}"), (r"\frac{1}{3}", r"\boxed{\sqrt{2}}")] * 8


def maths() -> None:
    expansions = [
        (f"(x + {n})^2", f"\\boxed{{x^2 + {2 * n}x + {n * n + n % 2}}}", n % 2 == 0)
        for n in range(1, 121)
    ]
    _compare("maths that all needs SymPy", 0.8, expansions)
    path = Path(os.environ.get("REWARDBOX_TEST_DATA", ""), "math_replies.jsonl.gz")
    if not path.exists():
        return print("real maths replies: skipped, since $REWARDBOX_TEST_DATA does not hold them")
    tasks = load_tasks(path)
    samples = [
        (row["answer"], reply, bool(is_right))
        for row in map(tasks.row, tasks)
        for reply, is_right in zip(row["replies"], row["labels"], strict=True)
    ]
    _compare("real maths replies, against math-verify", 2, samples)


def _compare(title: str, goal: float, samples: list[tuple[str, str, bool]]) -> None:
    wanted = [is_right for _, _, is_right in samples]

    def ours() -> float:
        with Scorer(workers=WORKERS) as scorer:  # new processes, so that SymPy remembers nothing
            warm_up = [MathsTask(name=str(n), answer=pair[0]) for n, pair in enumerate(_WARM_UP)]
            scorer.run_batch(warm_up, [reply for _, reply in _WARM_UP])
            envs = [MathsTask(answer=label) for label, _, _ in samples]
            return our_rate(envs, [reply for _, reply, _ in samples], wanted, scorer)

    pairs = [sample[:2] for sample in samples]
    compare(
        title,
        goal,
        ours,
        lambda: peer_rate("math_verify", pairs, wanted, warm_up=_WARM_UP),
        rounds=5,
    )
