"""Batches through each remote backend, against the same batches locally."""

import functools
import subprocess
import sys
import time

from benchmarks import workloads
from benchmarks.report import compare
from rewardbox import Scorer
from support.ray_cluster import ISOLATED, cluster_of
from support.serving import served

WORKERS = 2


def rate(scorer: Scorer, count: int = 1000) -> float:
    env, answers = workloads.small_coin_change(), workloads.answers("coin_change", count)
    scorer.run_batch(env, answers[:64])
    started = time.perf_counter()
    assert scorer.run_batch(env, answers).passed == count
    return count / (time.perf_counter() - started)


def against_local(title: str, goal: float, remote: Scorer) -> None:
    local = functools.partial(rate, Scorer(mode="local", workers=WORKERS))
    compare(f"{title}, against local", goal, lambda: rate(remote), local, rounds=5)


def remote() -> None:
    with served(f"--workers={WORKERS}") as server:
        against_local("ZeroMQ", 0.9, Scorer(api_url=server.tcp))
        against_local("HTTP", 0.8, Scorer(api_url=server.http))
    sys.stdout.flush()
    subprocess.run([*ISOLATED, sys.executable, "-m", __name__], check=True)


if __name__ == "__main__":
    with cluster_of({"num_cpus": 1}, {"num_cpus": 1}), Scorer(mode="ray", workers=1) as scorer:
        against_local("Ray, two nodes of one worker", 0.7, scorer)
