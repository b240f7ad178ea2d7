"""What the task library promises: steady efficiency, and large datasets that open lazily."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.report import show
from benchmarks.workloads import ANSWERS
from rewardbox import Scorer, load_environment, load_tasks


def efficiency_values(answer: str, count: int) -> Counter[float]:
    """Each scoring has a new task, so it times the reference again. A loop keeps a core busy."""
    code, scorer = (ANSWERS / f"{answer}.py").read_text(), Scorer(workers=1)
    with subprocess.Popen(["timeout", "600", "yes"], stdout=subprocess.DEVNULL) as busy:
        try:
            envs = (load_environment("two_sum", efficiency=True) for _ in range(count))
            return Counter(scorer.run(env, code).reward_components["efficiency"] for env in envs)
        finally:
            busy.terminate()


def opening_cost(rows: int) -> tuple[float, float]:
    """The seconds to open rows of 10 kB, and the peak megabytes once a tenth have been used."""
    cases = json.dumps({"inputs": ["1 2 3 4 5 " * 80] * 10, "outputs": ["15"] * 10})
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for number in range(rows):
            row = {"problem_id": number, "question": "Sum. " * 400, "input_output": cases}
            print(json.dumps(row), file=file, flush=True)
        command = [sys.executable, "-m", __name__, file.name]
        seconds, megabytes = subprocess.check_output(command).split()
    return float(seconds), float(megabytes)


def efficiency() -> None:
    for answer in ("two_sum_linear", "two_sum_quadratic"):
        [(value, count)] = efficiency_values(answer, 200).most_common(1)
        show(f"efficiency of {answer}", value, f"in {count} of 200", 198, count >= 198)


def datasets() -> None:
    (small, _), (large, megabytes) = map(opening_cost, (10_000, 100_000))
    growth = large / small
    show("opening 100,000 rows, against 10,000", growth, f"x ({large:.1f} s)", 15, growth < 15)
    show("memory for 100,000 rows", megabytes, "MB", 500, megabytes < 500)


if __name__ == "__main__":
    started = time.perf_counter()
    tasks = load_tasks(sys.argv[1])
    opened = time.perf_counter()
    assert all(tasks[number].cases for number in range(0, len(tasks), 10))
    # `ru_maxrss` would hold the peak of the process that started this one.
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    print(opened - started, int(kilobytes) / 1024)
