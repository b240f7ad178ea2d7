"""Code tasks: against other graders, against the least that could work, and as the load grows."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import rewardbox
from benchmarks import workloads
from benchmarks.report import ROUNDS, compare, show_median
from benchmarks.speed.peers import run_peer
from rewardbox import Environment, Scorer, environment_from_row, load_tasks

WORKERS = 2

scorer = Scorer(workers=WORKERS)


def our_rate(
    envs: Environment | Sequence[Environment],
    answers: list[str],
    wanted: list[bool] | None = None,
    using: Scorer = scorer,
) -> float:
    started = time.perf_counter()
    results = using.run_batch(envs, answers).results
    seconds = time.perf_counter() - started
    verdicts = [result.passed for result in results]
    assert verdicts == (wanted or [True] * len(answers)), "rewardbox gave a wrong verdict"
    assert all(result.isolation != "none" for result in results)
    return len(answers) / seconds


def peer_rate(name: str, answers: list, wanted: list[bool] | None = None, **work: object) -> float:
    seconds, verdicts = run_peer(name, {"workers": WORKERS, "answers": answers, **work})
    wanted = wanted or [True] * len(answers)
    if differing := sum(a != b for a, b in zip(verdicts, wanted, strict=True)):
        print(f"  ({name} gave {differing} unexpected verdicts)")
    return len(verdicts) / seconds


def warm_coin_change(count: int) -> tuple[Environment, list[str]]:
    env, answers = workloads.small_coin_change(), workloads.answers("coin_change", count)
    scorer.run_batch(env, answers[:20])
    return env, answers


def functions() -> None:
    env, answers = warm_coin_change(1500)
    cases = [case.model_dump() for case in env.cases]
    compare(
        "coin_change, against deepgym 0.6.2",
        65,
        lambda: our_rate(env, answers),
        lambda: peer_rate("deepgym", answers[:40], cases=cases),
    )


def floor() -> None:
    """Short rounds, and many, since the machine's speed changes within seconds."""
    env, answers = warm_coin_change(300)
    work = {"cases": [case.model_dump() for case in env.cases]}
    work["core"] = str(Path(rewardbox.__file__).parents[1])
    compare(
        "coin_change, against a bare loop",
        0.75,
        lambda: our_rate(env, answers),
        lambda: peer_rate("bare_loop", answers, **work),
        rounds=31,
    )


def real() -> None:
    if not (data := workloads.real_completions()):
        print("real completions: skipped, since $REWARDBOX_TEST_DATA does not hold them")
        return
    rows, samples = data
    wanted = [sample["official_passed"] for sample in samples]

    def ours(**overrides: str) -> float:
        started = time.perf_counter()  # reading the tasks counts too
        tasks = load_tasks(rows, **overrides)
        our_rate([tasks[s["task_id"]] for s in samples], [s["completion"] for s in samples], wanted)
        return len(samples) / (time.perf_counter() - started)

    rounds = [
        (ours(), peer_rate("human_eval", samples, wanted, tasks=rows), ours(timeout="auto"))
        for _ in range(ROUNDS)
    ]
    show_median("real completions, against human-eval 1.0.3", 3, [(a, b) for a, b, _ in rounds])
    show_median('timeout="auto", against human-eval', 7, [(c, b) for _, b, c in rounds])


def programs() -> None:
    _programs_of(10, goal=7)
    _programs_of(100, goal=8)


def _programs_of(count: int, goal: float) -> None:
    cases = workloads.stdin_cases(count)
    env = environment_from_row({"input_output": cases})
    answers = workloads.answers("stdin", 600)
    scorer.run_batch(env, answers[:20])
    compare(
        f"programs of {count} cases, against prime_code",
        goal,
        lambda: our_rate(env, answers),
        lambda: peer_rate("prime_code", [(answer, cases) for answer in answers[:60]]),
        rounds=5,
    )


def scaling() -> None:
    env, answers = warm_coin_change(4000)
    with Scorer(workers=1) as single:
        single.run(env, answers[0])
        compare(
            "two workers, against one",
            1.8,
            lambda: our_rate(env, answers[:1000]),
            lambda: our_rate(env, answers[:500], using=single),
            rounds=5,
        )
    compare(
        "a batch of 4,000, against 400",
        1 / 1.1,
        lambda: our_rate(env, answers),
        lambda: statistics.harmonic_mean([our_rate(env, answers[:400]) for _ in range(10)]),
    )


def latency() -> None:
    env, answers = warm_coin_change(8 * 500)
    times = [8000 / our_rate(env, answers[at : at + 8]) for at in range(0, len(answers), 8)]
    median, tail = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    print(f"{'a group of 8':<44}{median:>7.1f} ms at the median, {tail:.1f} at the 99th percentile")
