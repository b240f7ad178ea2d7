"""Dynamic programming."""

from rewardbox_envs.builtin.definition import integers, letters, task


@task(
    "coin_change",
    usual=lambda rng: (rng.sample(range(1, 40), rng.randint(2, 5)), rng.randint(20, 200)),
    large=lambda rng: (rng.sample(range(7, 400), 4), rng.randint(5_000, 10_000)),
    edges={
        "zero": ([3, 7], 0),
        "no_coins": ([], 5),
        "unreachable": ([4, 6], 91),
        "one_coin": ([9], 9),
        "greedy_fails": ([1, 5, 8], 20),
    },
)
def coin_change(coins: list[int], amount: int) -> int:
    """You have an unlimited supply of coins of each positive value in `coins`. Return the smallest
    number of them that add up to `amount`, which is from 0 to 10,000, or -1 if none do."""
    fewest = [0] + [amount + 1] * amount
    for coin in coins:
        for total in range(coin, amount + 1):
            fewest[total] = min(fewest[total], fewest[total - coin] + 1)
    return fewest[amount] if fewest[amount] <= amount else -1


@task(
    "climbing_stairs",
    usual=lambda rng: (rng.randint(3, 28),),
    large=lambda rng: (rng.randint(42, 45),),
    edges={"one": (1,), "two": (2,)},
)
def climb_stairs(n: int) -> int:
    """A staircase has `n` steps, from 1 to 45. Each stride takes you up one step or two. Return the
    number of different sequences of strides that end exactly at the top."""
    below, here = 1, 1
    for _ in range(n - 1):
        below, here = here, below + here
    return here


@task(
    "house_robber",
    usual=lambda rng: (integers(rng, rng.randint(3, 15), 0, 100),),
    large=lambda rng: (integers(rng, 300, 0, 1000),),
    edges={"empty": ([],), "one": ([7],), "two": ([2, 9],), "skip_two": ([8, 1, 1, 8],)},
)
def rob(nums: list[int]) -> int:
    """`nums` holds up to 300 integers that are 0 or more. Choose any, but never two neighbours, and
    return the largest sum that you can get. An empty list gives 0."""
    without_last, best = 0, 0
    for value in nums:
        without_last, best = best, max(best, without_last + value)
    return best


@task(
    "longest_common_subsequence",
    usual=lambda rng: (
        letters(rng, rng.randint(3, 30), "abcd"),
        letters(rng, rng.randint(3, 30), "abcd"),
    ),
    large=lambda rng: (letters(rng, 200), letters(rng, 200)),
    edges={
        "empty": ("", "ab"),
        "disjoint": ("ab", "cd"),
        "same": ("abc", "abc"),
        "repeats": ("aaa", "a"),
    },
)
def longest_common_subsequence(text1: str, text2: str) -> int:
    """Return the length of the longest string that can be made from both texts by deleting
    characters, without changing the order of the rest."""
    above = [0] * (len(text2) + 1)
    for first in text1:
        row = [0]
        for column, second in enumerate(text2):
            row.append(above[column] + 1 if first == second else max(row[-1], above[column + 1]))
        above = row
    return above[-1]


@task(
    "max_subarray",
    usual=lambda rng: (integers(rng, rng.randint(2, 20), -50, 50),),
    large=lambda rng: (integers(rng, 3000, -100, 100),),
    edges={
        "one": ([4],),
        "all_negative": ([-7, -2, -5],),
        "zeros": ([0, 0],),
        "whole": ([3, -1, 3],),
    },
)
def max_subarray(nums: list[int]) -> int:
    """Return the largest sum of one or more consecutive items of `nums`, which is not empty."""
    best = ending_here = nums[0]
    for value in nums[1:]:
        ending_here = max(value, ending_here + value)
        best = max(best, ending_here)
    return best
