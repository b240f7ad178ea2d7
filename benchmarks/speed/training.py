"""The work that training has: many cases, long replies, large tests, and a caller that is busy."""

import json
import os
import random
import statistics
import time
from collections.abc import Callable

from benchmarks import workloads
from benchmarks.report import compare, show
from benchmarks.speed import costs, replies
from benchmarks.speed.graders import peer_rate, scorer
from rewardbox import RewardFunction, Scorer
from rewardbox_envs.patch import PatchTask
from rewardbox_trl import make_trl_reward_fn

ROWS, REPLIES, CASES = 64, 8, 100
WRONG_SHARE, LOOPING_SHARE = 1 / 3, 0.02


def step() -> None:
    """prime_code's own limit is 5 s, and the least that it can be given is 1 s."""
    _step_at(1, rounds=3)
    _step_at(5, rounds=1)


def _step_at(limit: int, rounds: int) -> None:
    """Each round has rows of its own, so no task has been built before."""
    reward = make_trl_reward_fn(scorer=scorer, scoring="all", timeout=limit)
    steps = [_a_step(seed) for seed in range(rounds)]
    for_us, for_them = iter(steps), iter(steps)

    def ours(columns: dict[str, list], wanted: list[bool]) -> float:
        started = time.perf_counter()
        rewards = reward(**columns)
        seconds = time.perf_counter() - started
        assert rewards == [float(each) for each in wanted], "rewardbox gave a wrong verdict"
        return len(wanted) / seconds

    def theirs(columns: dict[str, list], wanted: list[bool]) -> float:
        texts = [chat[0]["content"] for chat in columns["completions"]]
        pairs = [*zip(texts, columns["input_output"], strict=True)]
        return peer_rate("prime_code", pairs, wanted, limit=limit)

    ours(*_a_step(-1, looping_share=0))
    title = f"a training step at {limit} s, against prime_code"
    compare(title, 4, lambda: ours(*next(for_us)), lambda: theirs(*next(for_them)), rounds)


def _a_step(seed: int, looping_share: float = LOOPING_SHARE) -> tuple[dict[str, list], list[bool]]:
    """TRL's arguments, and which replies are right. A wrong one fails from a random case on."""
    rng, count = random.Random(seed), ROWS * REPLIES
    looping, wrong = round(looping_share * count), round(WRONG_SHARE * count)
    sorts = ["looping"] * looping + ["wrong"] * wrong + ["right"] * (count - looping - wrong)
    rng.shuffle(sorts)
    rows = [workloads.stdin_cases(CASES, seed=f"{seed} {number}") for number in range(ROWS)]
    completions = []
    for number, code in enumerate(workloads.answers("stdin", count)):
        fatal_sum = rng.choice(rows[number // REPLIES]["outputs"]).split()[1]
        fault = {"looping": "while True: pass", "wrong": "print(0)", "right": "pass"}[sorts[number]]
        code += f"if sum(numbers) == {fatal_sum}:\n    {fault}\n"
        completions.append([{"role": "assistant", "content": _with_reasoning(code)}])
    columns = {
        "prompts": [f"Problem {number // REPLIES}" for number in range(count)],
        "completions": completions,
        "input_output": [json.dumps(row) for row in rows for _ in range(REPLIES)],
    }
    return columns, [sort == "right" for sort in sorts]


def _with_reasoning(code: str) -> str:
    thoughts = replies.filled(replies.THOUGHT * 10 + replies.DRAFT, replies.SIZE)
    return f"<think>{thoughts}</think>\nHere it is.\n```python\n{code}```\n"


def caller() -> None:
    """The caller's share of the CPU time of all our processes, and its own time for each answer."""
    env, answers = workloads.small_coin_change(), workloads.answers("coin_change", 2000)
    long = [*map(_with_reasoning, answers)]
    prose = [f"{replies.filled(replies.THOUGHT, replies.SIZE)}```python\n{a}```" for a in answers]
    program = {"input_output": [json.dumps(workloads.stdin_cases(CASES))] * 500}
    programs = [*map(_with_reasoning, workloads.answers("stdin", 500))]
    patch, edits = _patch_and_edits(500)
    reward = RewardFunction(scorer=scorer)
    works: dict[str, tuple[float, Callable[[], list]]] = {
        "short functions": (3, lambda: scorer.run_batch(env, answers).scores),
        "functions after 32 KB of reasoning": (5, lambda: scorer.run_batch(env, long).scores),
        "functions after 32 KB of prose": (5, lambda: scorer.run_batch(env, prose).scores),
        "programs after 32 KB of reasoning": (5, lambda: reward(programs, **program)),
        "patches": (10, lambda: [0 < s < 1 for s in scorer.run_batch(patch, edits).scores]),
    }
    for name, (goal, work) in works.items():
        work()
        share, seconds = sorted(_own_part(work) for _ in range(3))[1]
        show(f"caller, {name}", share, f"% ({seconds * 1000:.2f} ms each)", goal, share <= goal)


def _own_part(work: Callable[[], list]) -> tuple[float, float]:
    own, everyone = time.process_time(), costs.seconds_of_family(os.getpid())
    scores = work()
    own, everyone = time.process_time() - own, costs.seconds_of_family(os.getpid()) - everyone
    assert scores == [1] * len(scores), "rewardbox gave a wrong verdict"
    return 100 * own / everyone, own / len(scores)


def _patch_and_edits(count: int) -> tuple[PatchTask, list[str]]:
    """A file of 600 lines, of which the real change and each answer rewrite the same 20."""
    rng = random.Random(0)

    def lines(number: int) -> str:
        return "".join(f"x{rng.getrandbits(20)} = f({rng.random()})\n" for _ in range(number))

    head, old, tail = lines(290), lines(20), lines(290)
    task = PatchTask(before_code=head + old + tail, after_code=head + lines(20) + tail)
    edit = "<<<<<<< SEARCH\n{}=======\n{}>>>>>>> REPLACE\n"
    return task, [edit.format(old, lines(20)) for _ in range(count)]


def many_workers() -> None:
    """Answers that only sleep need no core, so two cores can show what the pool does with 64.

    Starting and judging them does need a core, and shorter sleeps would measure that instead.
    """
    workers, seconds = 64, 2
    env = workloads.small_coin_change().replace(timeout=5)
    answers = workloads.answers("coin_change", 5 * workers)
    answers = [f"import time\ntime.sleep({seconds})\n{answer}" for answer in answers]

    def busy_share() -> float:
        started = time.perf_counter()
        assert many.run_batch(env, answers).passed == len(answers)
        return 100 * len(answers) * seconds / workers / (time.perf_counter() - started)

    with Scorer(workers=workers) as many:
        many.run_batch(env, answers[: 2 * workers])
        share = statistics.median(busy_share() for _ in range(3))
    show("64 workers whose answers sleep", share, "% of the time asleep", 90, share >= 90)
