"""rewardbox beside its peers: the same work and workers, in one run. See docs/performance.md."""

import argparse
import functools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import backends
import callers
import episodes
import library
import offline
import triton_checks
import workloads
from peers import run_peer
from report import compare, show
from rewardbox import Environment, RewardFunction, Scorer, environment_from_row, load_tasks

WORKERS = 2

scorer = Scorer(workers=WORKERS)


def our_rate(
    envs: Environment | Sequence[Environment], answers: list[str], wanted: list[bool]
) -> float:
    started = time.perf_counter()
    results = scorer.run_batch(envs, answers).results
    seconds = time.perf_counter() - started
    assert [result.passed for result in results] == wanted, "rewardbox gave a wrong verdict"
    assert all(result.isolation != "none" for result in results)
    return len(answers) / seconds


def peer_rate(name: str, wanted: list[bool], **work: object) -> float:
    seconds, verdicts = run_peer(name, {"workers": WORKERS, **work})
    if differing := sum(a != b for a, b in zip(verdicts, wanted, strict=True)):
        print(f"  ({name} gave {differing} unexpected verdicts)")
    return len(verdicts) / seconds


def functions() -> None:
    env = workloads.small_coin_change()
    answers = workloads.answers("coin_change", 1500)
    cases = [case.model_dump() for case in env.cases]
    scorer.run_batch(env, answers[:20])
    compare(
        "coin_change, against deepgym 0.6.2",
        40,
        lambda: our_rate(env, answers, [True] * 1500),
        lambda: peer_rate("deepgym", [True] * 40, answers=answers[:40], cases=cases),
    )


def real() -> None:
    if not (data := workloads.real_completions()):
        print("real completions: skipped, since $REWARDBOX_TEST_DATA does not hold them")
        return
    rows, samples = data
    wanted = [sample["official_passed"] for sample in samples]

    def ours() -> float:
        started = time.perf_counter()  # reading the tasks counts too
        tasks = load_tasks(rows)
        our_rate([tasks[s["task_id"]] for s in samples], [s["completion"] for s in samples], wanted)
        return len(samples) / (time.perf_counter() - started)

    compare(
        "real completions, against human-eval 1.0.3",
        2.2,
        ours,
        lambda: peer_rate("human_eval", wanted, answers=samples, tasks=rows),
        rounds=1,
    )


def programs() -> None:
    cases = workloads.stdin_cases()
    env = environment_from_row({"input_output": cases})
    answers = workloads.answers("stdin", 400)
    scorer.run_batch(env, answers[:20])
    compare(
        "stdin programs, against verl's prime_code",
        2.5,
        lambda: our_rate(env, answers, [True] * 400),
        lambda: peer_rate("prime_code", [True] * 120, answers=answers[:120], cases=cases),
    )


def adapters() -> None:
    """Single-sample callers, each with the task as its label, against `run_batch`."""
    env, answers = workloads.small_coin_change(), workloads.answers("coin_change", 1000)
    wanted = [True] * len(answers)
    scorer.run_batch(env, answers[:20])

    def batch() -> float:
        return our_rate(env, answers, wanted)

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


CODE = (functions, real, programs, adapters, log, start, efficiency, datasets)
OFFLINE = (
    offline.patch_speed,
    offline.patch_quality,
    offline.hostile_text,
    offline.config_baselines,
    offline.config_latency,
)
BENCHMARKS = {
    function.__name__: function
    for function in (*CODE, *OFFLINE, triton_checks.kernels, episodes.episodes, backends.remote)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    chosen = parser.parse_args().names or BENCHMARKS
    print(f"{f'{WORKERS} workers on each side':<44}{'rewardbox':>9} {'against':>9} {'ratio':>8}")
    for name in chosen:
        BENCHMARKS[name]()
