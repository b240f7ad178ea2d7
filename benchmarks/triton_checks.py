"""Checking kernels on the CPU."""

import importlib.util
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from report import compare
from rewardbox import Scorer, load_environment

DRIVER = Path(__file__).parent / "drivers" / "run_fresh_process.py"


def kernels() -> None:
    """One at a time on each side. The new process runs one trial, and compiles nothing."""
    if not importlib.util.find_spec("triton"):
        print("kernels: skipped, since Triton is not installed")
        return
    env, scorer = load_environment("triton_relu"), Scorer(workers=1)
    # Each has a kernel of its own name, so nothing that was compiled can be used again.
    answers = (str(env.reference).replace("relu_kernel", f"relu_{n}") for n in range(1000))
    scorer.run(env, next(answers))

    def ours() -> float:
        started = time.perf_counter()
        assert all(scorer.run(env, next(answers)).passed for _ in range(10))
        return 10 / (time.perf_counter() - started)

    def theirs() -> float:
        with tempfile.TemporaryDirectory() as folder:
            files = {
                Path(folder, "task.py"): env.judged_code,
                Path(folder, "new.py"): next(answers),
            }
            for path, code in files.items():
                path.write_text(code)
            started = time.perf_counter()
            subprocess.run([sys.executable, DRIVER, *files], check=True)
            return 1 / (time.perf_counter() - started)

    compare("a ReLU kernel, against a new process", 8, ours, theirs, rounds=5)
