"""The same calls, for every backend."""

import asyncio
import pickle

from rewardbox import (
    AsyncScorer,
    MultiTurnRunner,
    RewardFunction,
    Scorer,
    environment_from_row,
    load_environment,
)
from rewardbox_envs.code import AssertTask, VerifierTask
from support import ADD, HALF_RIGHT, RIGHT, WRONG, block, function_task, stdio_task

COINS = load_environment("coin_change")
PATCH = environment_from_row({"before_code": "a = 1\nb = 2\n", "after_code": "a = 3\nb = 4\n"})
PAIRS = [
    (COINS, COINS.reference),
    (COINS, f"<think>Hm.</think>```python\n{COINS.reference}```"),
    (COINS, "def coin_change(coins, amount): return 1 / 0"),
    (COINS, "I give up."),
    (ADD, HALF_RIGHT),
    (ADD, RIGHT + "# \ud800 \x00 é"),
    (ADD.replace(timeout=0.2), "def add(a, b):\n    while True: pass"),
    (ADD.replace(memory_mb=64), "def add(a, b): return bytearray(1 << 30)"),
    (function_task(([10**30], float("inf"))), "def f(n): return n * 1e300"),
    (stdio_task(("2 3", "5"), ("1 1", "2")), "print(5)"),
    (VerifierTask(verifier="return {'score': 0.25, 'reward_components': {'a': 2}}"), "x = 1"),
    (AssertTask(setup="import nowhere", tests=["assert f()"]), "def f(): return 1"),
    (PATCH, block("a = 1\n", "a = 3\n")),
    (PATCH, "No edit."),
    (environment_from_row({"best_config": {"num_warps": 4}}), '{"num_warps": 8}'),
]


def outcomes(**options):
    """Everything that a caller can see, as JSON."""
    envs, completions = zip(*PAIRS, strict=True)
    workspace = load_environment("debug_and_fix")
    replies = iter(["print(open('stats.py').read()[:20])", workspace.reference, "Done."])
    with Scorer(**options) as scorer:
        found = [
            scorer.run_batch(envs, completions, max_parallel=20),
            *scorer.stream((ADD, f"{a}# {n}") for n in range(20) for a in (RIGHT, WRONG)),
            RewardFunction(ADD.replace(reference=RIGHT), scorer).call_with_details([RIGHT]),
            *MultiTurnRunner(scorer=scorer).run(workspace, lambda _: next(replies)),
        ]
        with pickle.loads(pickle.dumps(scorer)) as copy:
            found.append(copy.run(ADD, HALF_RIGHT))

    async def concurrently():
        async with AsyncScorer(**options) as scorer:
            return await asyncio.gather(*(scorer.run(ADD, a) for a in (RIGHT, WRONG)))

    return [record.model_dump(mode="json") for record in [*found, *asyncio.run(concurrently())]]
