"""Checking kernels on the CPU."""

import importlib.util
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.agreement.known_kernels import SOURCES
from benchmarks.report import compare
from rewardbox import Scorer, list_environments, load_environment

DRIVER = Path(__file__).parents[1] / "drivers" / "run_fresh_process.py"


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

    compare("a ReLU kernel, against a new process", 6, ours, theirs, rounds=5)


def estimates() -> None:
    """Each built-in task's known answer, with its kernel under a new name each time."""
    if not importlib.util.find_spec("triton"):
        print("estimates: skipped, since Triton is not installed")
        return
    scorer, numbers = Scorer(workers=1), itertools.count()
    names = [name for name in list_environments() if name.startswith("triton_")]

    def rate(**fields: str) -> float:
        seconds = 0.0
        for env in (load_environment(name, **fields) for name in names):
            scorer.run(env, "class ModelNew: pass")  # so that the reference has run
            answer = str(env.reference).replace("_kernel", f"_kernel_{next(numbers)}")
            started = time.perf_counter()
            assert scorer.run(env, answer).passed
            seconds += time.perf_counter() - started
        return len(names) / seconds

    compare("kernels with an estimate, and without", 1 / 1.3, lambda: rate(speed="estimated"), rate)


def real_kernels() -> None:
    """Model-written answers, one at a time. The reference runs anew for each."""
    sources = [source for source in SOURCES if source.name.startswith("Kernels-hybrid")]
    if not sources[0].clone.is_dir():
        print(f"real_kernels: skipped, since $REWARDBOX_CLONES lacks {sources[0].repository}")
        return
    seconds: dict[bool, list[float]] = {True: [], False: []}
    with Scorer(workers=1) as scorer:
        relu = load_environment("triton_relu")
        for source in sources:
            for tasks in source.tasks():
                for known in source.answers(tasks):
                    scorer.run(relu, "class ModelNew: pass")  # so that no judge is warm
                    started = time.perf_counter()
                    result = scorer.run(tasks[known.task_id], known.answer)
                    seconds[result.passed].append(time.perf_counter() - started)
    groups = {
        "all": seconds[True] + seconds[False],
        "paid": seconds[True],
        "unpaid": seconds[False],
    }
    for name, times in groups.items():
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"{len(times)} answers, {name}: median {median:.2f} s, 95th percentile {slow:.1f} s")
