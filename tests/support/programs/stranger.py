"""A stranger's package, which extends every entry point group."""

import re
from concurrent.futures import Future
from typing import Literal

from rewardbox import Environment, Result, RowFormat
from rewardbox.authoring import InteractiveEnvironment, Turn


class Riddle(Environment):
    kind: Literal["riddle"] = "riddle"
    solution: str

    def extract(self, text):
        return "".join(re.findall(r"\w+", text)[-1:])

    def judge(self, answer, sandbox):
        right = answer == self.solution
        return Result(status="passed" if right else "wrong", score=right)


class Purse(InteractiveEnvironment):
    """A kind of several steps. Its state is how many coins have been put in."""

    kind: Literal["purse"] = "purse"
    coins: int

    def extract(self, text):
        return "".join(re.findall(r"\b[1-3]\b", text)[-1:])

    def play(self, move, sandbox):
        held = int(move.state or 0)
        if move.phase == "finish":
            score = held / self.coins if held <= self.coins else 0
            return Result(status="passed" if score == 1 else "wrong", score=score)
        held += int(move.action.content or 0)
        output, done = f"The purse holds {held}.", held >= self.coins
        return Turn(status="wrong", score=0, output=output, state=str(held), done=done)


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
