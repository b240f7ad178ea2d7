"""rewardbox beside its peers: the same work and workers, in one run. See docs/performance.md."""

import argparse
import functools
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import audits
import backends
import callers
import compiled
import costs
import edit_formats
import episodes
import gpu_turns
import library
import maths_speed
import offline
import one_process
import patch_metrics
import replies
import repositories
import speed
import training
import triton_checks
import workloads
from report import COMPARED, compare, show
from rewardbox import RewardFunction
from speed import WORKERS, our_rate, scorer


def adapters() -> None:
    """Single-sample callers, each with the task as its label, against `run_batch`."""
    env, answers = speed.warm_coin_change(1000)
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
    command = [sys.executable, Path(__file__).with_name("first_result.py")]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(5)]
    titles = [("import rewardbox", "s", 0.3), ("first result", "s", 1), ("idle worker", "MB", 30)]
    for (title, unit, goal), column in zip(titles, zip(*runs, strict=True), strict=True):
        value = statistics.median(map(float, column))
        show(title, value, unit, goal, value < goal)


def efficiency() -> None:
    for answer in ("two_sum_linear", "two_sum_quadratic"):
        [(value, count)] = library.efficiency_values(answer, 200).most_common(1)
        show(f"efficiency of {answer}", value, f"in {count} of 200", 198, count >= 198)


def datasets() -> None:
    (small, _), (large, megabytes) = map(library.opening_cost, (10_000, 100_000))
    growth = large / small
    show("opening 100,000 rows, against 10,000", growth, f"x ({large:.1f} s)", 15, growth < 15)
    show("memory for 100,000 rows", megabytes, "MB", 500, megabytes < 500)


SPEED = (speed.functions, speed.floor, speed.real, speed.programs, speed.scaling, speed.latency)
SPEED += (costs.costs, training.step, training.caller, training.many_workers)
SPEED += (one_process.one_process,)
CODE = (adapters, log, start, efficiency, datasets, audits.audit, audits.audit_mbpp)
OFFLINE = (
    offline.patch_speed,
    offline.patch_quality,
    offline.hostile_text,
    patch_metrics.patch_ranking,
    edit_formats.edit_formats,
    replies.extraction,
    offline.config_baselines,
    offline.config_latency,
)
BENCHMARKS = {
    function.__name__: function
    for function in (
        *SPEED,
        *CODE,
        *OFFLINE,
        compiled.cpp,
        compiled.java,
        compiled.run_code,
        repositories.repositories,
        maths_speed.maths,
        triton_checks.kernels,
        triton_checks.real_kernels,
        gpu_turns.gpu_turns,
        episodes.episodes,
        backends.remote,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--chart", type=Path, help="draw the comparisons with other graders")
    arguments = parser.parse_args()
    print(f"{f'{WORKERS} workers on each side':<44}{'rewardbox':>9} {'against':>9} {'ratio':>8}")
    for name in arguments.names or BENCHMARKS:
        BENCHMARKS[name]()
        if arguments.chart and name == "programs":  # the last of those
            importlib.import_module("chart").draw(COMPARED, arguments.chart)
