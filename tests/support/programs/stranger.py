"""A stranger's package, which extends every entry point group."""

from concurrent.futures import Future
from typing import Literal

from rewardbox import Environment, Result, RowFormat


class Riddle(Environment):
    kind: Literal["riddle"] = "riddle"
    solution: str

    def judge(self, answer, sandbox):
        right = answer == self.solution
        return Result(status="passed" if right else "wrong", score=right)


def sphinx():
    return Riddle(name="sphinx", solution="man")


FORMAT = RowFormat(("riddle",), lambda row: {"kind": "riddle", "solution": row["riddle"]})


class Inline:
    def __init__(self, **options):
        pass

    def submit(self, env, answer):
        future = Future()
        future.set_result(env.judge(answer, None).model_copy(update={"feedback": "inline"}))
        return future

    def close(self):
        pass


def add_command(commands):
    commands.add_parser("ask").set_defaults(run=ask)


def ask(_):
    from rewardbox import Scorer, environment_from_row, load_environment

    envs = [load_environment("sphinx"), environment_from_row({"riddle": "egg"})] * 1000
    answers = [f"{'man' if number < 2 else number}" for number in range(2000)]
    batch = Scorer(mode="inline").run_batch(envs, answers, max_parallel=1)
    print(batch.scores[:2], batch.results[0].feedback, Scorer().run(envs[0], "man").status)
    return 0
