"""Prints what a new process pays: seconds to import, seconds to a first result, a worker's MB."""

import os
import time
from pathlib import Path


def descendants(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return [found for child in children for found in [child, *descendants(child)]]


def megabytes(pid: int, measure: str) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(measure)) / 1000


def main() -> None:
    started = time.perf_counter()
    import rewardbox

    imported = time.perf_counter()
    env = rewardbox.load_environment("coin_change")
    assert rewardbox.Scorer().run(env, env.reference).passed
    scored = time.perf_counter()
    time.sleep(0.1)
    # A worker is a parent and its judge. Their shared pages count twice in this sum.
    resident = sum(megabytes(pid, "Rss:") for pid in descendants(os.getpid()))
    print(imported - started, scored - started, resident)


if __name__ == "__main__":
    main()
