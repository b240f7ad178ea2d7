"""Rules, trees, grids and intervals."""

import random

from rewardbox_envs.builtin.definition import Arguments, integers, letters, task


def _rules(rng: random.Random, n: int) -> Arguments:
    return n, [[divisor, letters(rng, 3)] for divisor in rng.sample(range(2, 9), rng.randint(1, 3))]


@task(
    "fizzbuzz",
    usual=lambda rng: _rules(rng, rng.randint(8, 30)),
    large=lambda rng: _rules(rng, 2000),
    edges={"zero": (0, [[2, "a"]]), "no_rules": (3, []), "order": (6, [[3, "b"], [2, "a"]])},
)
def fizzbuzz(n: int, rules: list[tuple[int, str]]) -> list[str]:
    """`rules` is a list of (divisor, word) pairs. Return a string for each number from 1 to `n`:
    the words whose divisors divide it, joined in the order of the rules, or else its digits."""
    return [
        "".join(word for divisor, word in rules if number % divisor == 0) or str(number)
        for number in range(1, n + 1)
    ]


def _tree(rng: random.Random, slots: int) -> Arguments:
    tree: list[int | None] = [rng.randint(-9, 9)]
    for index in range(1, slots):
        grows = tree[(index - 1) // 2] is not None and rng.random() < 0.85
        tree.append(rng.randint(-9, 9) if grows else None)
    return (tree,)


@task(
    "level_order_traversal",
    usual=lambda rng: _tree(rng, rng.randint(3, 20)),
    large=lambda rng: _tree(rng, 4000),
    edges={"empty": ([],), "zero": ([0],), "right_only": ([1, None, 2, None, None, None, 3],)},
)
def level_order(tree: list[int | None]) -> list[list[int]]:
    """`tree` is a binary tree as a list: the children of index `i` are at `2i + 1` and `2i + 2`.
    `None` marks a gap, which has no children. Return the values of each level that has any, from
    the root down and from left to right."""
    slices = (tree[2**depth - 1 : 2 ** (depth + 1) - 1] for depth in range(len(tree).bit_length()))
    levels = ([value for value in level if value is not None] for level in slices)
    return [level for level in levels if level]


def _matrix(rng: random.Random, rows: int, columns: int) -> Arguments:
    return ([integers(rng, columns, 0, 99) for _ in range(rows)],)


@task(
    "matrix_spiral",
    usual=lambda rng: _matrix(rng, rng.randint(2, 6), rng.randint(2, 6)),
    large=lambda rng: _matrix(rng, rng.randint(40, 60), rng.randint(40, 60)),
    edges={"empty": ([],), "one": ([[1]],), "row": ([[1, 2, 3]],), "column": ([[1], [2], [3]],)},
)
def spiral_order(matrix: list[list[int]]) -> list[int]:
    """Return the items of a rectangular matrix in one list, starting at the top left and going
    clockwise round the outside, then round what is left in the same way."""
    spiral: list[int] = []
    while matrix:
        spiral += matrix[0]
        matrix = [list(column) for column in zip(*matrix[1:], strict=True)][::-1]
    return spiral


def _intervals(rng: random.Random, count: int) -> Arguments:
    return ([[start, start + rng.randint(0, 8)] for start in integers(rng, count, 0, 6 * count)],)


@task(
    "merge_intervals",
    usual=lambda rng: _intervals(rng, rng.randint(3, 12)),
    large=lambda rng: _intervals(rng, 2000),
    edges={"empty": ([],), "touching": ([[3, 5], [1, 3]],), "inside": ([[0, 9], [2, 4]],)},
)
def merge(intervals: list[list[int]]) -> list[list[int]]:
    """Each interval is `[start, end]`, with both ends included, and they come in any order. Join
    those that share a point, and return the intervals that result, in ascending order."""
    merged: list[list[int]] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged
