"""What adapters, a run log and a new process cost, beyond the scoring itself."""

import functools
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks import workloads
from benchmarks.report import compare, show
from benchmarks.speed import callers, graders
from benchmarks.speed.graders import WORKERS, our_rate, scorer
from rewardbox import RewardFunction


def adapters() -> None:
    """Single-sample callers, each with the task as its label, against `run_batch`."""
    env, answers = graders.warm_coin_change(1000)
    batch = functools.partial(our_rate, env, answers)
    through_verl = functools.partial(callers.verl_rate, env, answers, WORKERS)
    compare("verl, 64 callers, against run_batch", 0.8, through_verl, batch, rounds=5)
    with callers.reward_server(WORKERS) as port:
        callers.http_rate(env, answers[:64], port)
        over_http = functools.partial(callers.http_rate, env, answers, port)
        compare("HTTP, 64 callers, against run_batch", 0.6, over_http, batch, rounds=5)


def log() -> None:
    """Short rounds, and many, since the cost is far below the machine's noise."""
    env, answers = workloads.small_coin_change(), workloads.answers("coin_change", 128)

    def rate(reward: RewardFunction) -> float:
        started = time.perf_counter()
        assert reward(answers) == [1] * len(answers)
        return len(answers) / (time.perf_counter() - started)

    with tempfile.TemporaryDirectory() as folder:
        logging, plain = RewardFunction(env, scorer, log_dir=folder), RewardFunction(env, scorer)
        title = "with a run log, against without"
        compare(title, 0.95, lambda: rate(logging), lambda: rate(plain), rounds=61)


def start() -> None:
    command = [sys.executable, "-m", "benchmarks.speed.first_result"]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(5)]
    titles = [("import rewardbox", "s", 0.3), ("first result", "s", 1), ("idle worker", "MB", 30)]
    for (title, unit, goal), column in zip(titles, zip(*runs, strict=True), strict=True):
        value = statistics.median(map(float, column))
        show(title, value, unit, goal, value < goal)
