"""An episode, against starting one interpreter for each piece of its code."""

import subprocess
import sys
import tempfile
import time

from benchmarks.report import compare
from benchmarks.workloads import ANSWERS
from rewardbox import Action, MultiTurnEnvironment, MultiTurnRunner, Scorer

STEPS = 5
SET_UP, STEP, VERIFIER = (
    (ANSWERS / f"counter_{name}.py").read_text() for name in ("set_up", "step", "verifier")
)


def episodes() -> None:
    runner = MultiTurnRunner(scorer=Scorer(workers=1))

    def ours(count: int = 20) -> float:
        started = time.perf_counter()
        for seed in range(count):  # a new task each time, so that its set-up runs too
            env = MultiTurnEnvironment(
                setup_code=SET_UP,
                step_verifier_code=VERIFIER,
                final_verifier_code=VERIFIER,
                max_steps=STEPS,
                seed=seed,
            )
            assert runner.run(env, lambda _: Action(content=STEP))[1].passed
        return count / (time.perf_counter() - started)

    def interpreters(count: int = 4) -> float:
        started = time.perf_counter()
        for _ in range(count):
            with tempfile.TemporaryDirectory() as folder:
                for code in [SET_UP, *[STEP, VERIFIER] * STEPS, VERIFIER]:
                    printed = subprocess.check_output([sys.executable, "-c", code], cwd=folder)
            assert b'"score": 1.0' in printed
        return count / (time.perf_counter() - started)

    ours(1)
    compare("episodes of 5 steps, against interpreters", 3, ours, interpreters, rounds=5)
