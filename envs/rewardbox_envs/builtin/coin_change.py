"""The fewest coins that make an amount."""

import inspect
import random

from rewardbox_envs.code import Call, FunctionTask

TASK = """\
Write `coin_change(coins, amount)`. `coins` lists distinct positive integers, the values of coins \
that you have an unlimited supply of. Return the smallest number of coins whose values add up to \
`amount`, which is from 0 to 10,000, or -1 if there is no way to do it."""


def coin_change(coins: list[int], amount: int) -> int:
    fewest = [0] + [amount + 1] * amount
    for coin in coins:
        for total in range(coin, amount + 1):
            fewest[total] = min(fewest[total], fewest[total - coin] + 1)
    return fewest[amount] if fewest[amount] <= amount else -1


def make(seed: int = 0) -> FunctionTask:
    rng = random.Random(seed)
    usual = [(rng.sample(range(1, 40), rng.randint(2, 5)), rng.randint(20, 200)) for _ in range(20)]
    edges = {
        "zero": ([3, 7], 0),
        "no_coins": ([], 5),
        "unreachable": ([4, 6], 91),
        "one_coin": ([9], 9),
        "greedy_fails": ([1, 5, 8], 20),
    }
    large = [(rng.sample(range(7, 400), 4), rng.randint(5_000, 10_000)) for _ in range(2)]
    inputs = {
        **{f"test_{i}": args for i, args in enumerate(usual)},
        **{f"edge_{name}": args for name, args in edges.items()},
        **{f"large_{i}": args for i, args in enumerate(large)},
    }
    return FunctionTask(
        name="coin_change",
        task=TASK,
        entry_point="coin_change",
        reference=inspect.getsource(coin_change),
        scoring="balanced",
        cases=tuple(
            Call(id=case_id, args=(list(coins), amount), expected=coin_change(coins, amount))
            for case_id, (coins, amount) in inputs.items()
        ),
    )
