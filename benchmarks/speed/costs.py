"""Where a completion's time goes: the CPU time and page faults of each process on its way."""

import os
import time
from pathlib import Path

from benchmarks import workloads
from rewardbox import Scorer
from support import children, descendants

COUNT = 2000


def usage(pid: int) -> list[list[float]]:
    """User and kernel milliseconds, and faults: of the process, and of its ended children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    tick = 1000 / os.sysconf("SC_CLK_TCK")
    return [
        [int(fields[user]) * tick, int(fields[user + 1]) * tick, int(fields[faults])]
        for user, faults in ((11, 7), (13, 8))
    ]


def seconds_of_family(pid: int) -> float:
    """The CPU time of a process and of all its descendants, running or ended."""
    readings = [reading for each in (pid, *descendants(pid)) for reading in usage(each)]
    return sum(user + kernel for user, kernel, _ in readings) / 1000


def costs() -> None:
    env, answers = workloads.small_coin_change(), workloads.answers("coin_change", COUNT)
    others = set(children(os.getpid()))
    with Scorer(workers=3) as scorer:  # a pool of its own, of which one worker is used
        scorer.run(env, answers[0])
        [parent] = set(children(os.getpid())) - others
        judge = children(parent)[0]

        def reading() -> dict[str, list[float]]:
            own, answers = usage(parent)
            caller, judges = usage(os.getpid())[0], usage(judge)[0]
            return {"caller": caller, "parent": own, "judge": judges, "answer": answers}

        before = reading()
        assert scorer.run_batch(env, answers, max_parallel=1).passed == COUNT
        after = reading()
    for name in before:
        user, kernel, faults = (
            (b - a) / COUNT for a, b in zip(before[name], after[name], strict=True)
        )
        print(
            f"{name:<10}{user:6.2f} ms of its own, {kernel:.2f} in the kernel, {faults:4.0f} faults"
        )

    names: dict = {}
    exec(answers[0], names)
    started = time.process_time()
    for case in env.cases * 200:
        names["coin_change"](*case.args)
    print(f"{'the cases':<10}{(time.process_time() - started) * 5:6.2f} ms, when they are warm")
