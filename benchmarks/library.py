"""What the task library promises: steady efficiency, and large datasets that open lazily."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from rewardbox import Scorer, load_environment, load_tasks

ANSWERS = Path(__file__).parent / "answers"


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
        seconds, megabytes = subprocess.check_output([sys.executable, __file__, file.name]).split()
    return float(seconds), float(megabytes)


if __name__ == "__main__":
    started = time.perf_counter()
    tasks = load_tasks(sys.argv[1])
    opened = time.perf_counter()
    assert all(tasks[number].cases for number in range(0, len(tasks), 10))
    # `ru_maxrss` would hold the peak of the process that started this one.
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    print(opened - started, int(kilobytes) / 1024)
