"""Lists of numbers."""

import random

from rewardbox_envs.builtin.definition import Arguments, integers, task


def _one_pair_at_most(rng: random.Random, count: int, earliest: int = 0) -> Arguments:
    """Of each two numbers that make the target only one is drawn. Then a pair is put in."""
    target = rng.randint(-count, count)
    lows = rng.sample(range(target // 2 - 5 * count, target // 2), count)
    nums = [rng.choice([low, target - low]) for low in lows]
    first, second = rng.sample(range(earliest, count), 2)
    if earliest or rng.random() < 0.9:
        nums[second] = target - nums[first]
    return nums, target


@task(
    "two_sum",
    usual=lambda rng: _one_pair_at_most(rng, rng.randint(4, 20)),
    large=lambda rng: _one_pair_at_most(rng, 3500, earliest=3300),
    edges={
        "empty": ([], 0),
        "equal": ([5, 5], 10),
        "not_itself": ([3, 1], 6),
        "zero": ([-2, 7, 2], 0),
    },
)
def two_sum(nums: list[int], target: int) -> list[int]:
    """Return `[i, j]` with `i < j` and `nums[i] + nums[j] == target`, or `[]` if there is no such
    pair. There is never more than one."""
    seen: dict[int, int] = {}
    for index, value in enumerate(nums):
        if target - value in seen:
            return [seen[target - value], index]
        seen[value] = index
    return []


def _sorted_and_target(rng: random.Random, count: int) -> Arguments:
    nums = sorted(rng.sample(range(-3 * count, 3 * count), count))
    return nums, rng.choice(nums) + (rng.random() < 0.2)


@task(
    "binary_search",
    usual=lambda rng: _sorted_and_target(rng, rng.randint(3, 40)),
    large=lambda rng: _sorted_and_target(rng, 5000),
    edges={
        "empty": ([], 1),
        "first": ([1, 4, 6], 1),
        "last": ([1, 4, 6], 6),
        "beyond": ([1, 4], 9),
    },
)
def binary_search(nums: list[int], target: int) -> int:
    """`nums` holds distinct integers in ascending order. Return the index of `target`, or -1 if it
    is not there."""
    low, high = 0, len(nums)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if nums[middle] < target else (low, middle)
    return low if nums[low : low + 1] == [target] else -1


@task(
    "longest_consecutive",
    usual=lambda rng: (integers(rng, rng.randint(5, 60), -12, 12),),
    large=lambda rng: (integers(rng, 5000, -600, 600),),
    edges={"empty": ([],), "repeats": ([2, 1, 1, 0],), "apart": ([10, 30, 20],)},
)
def longest_consecutive(nums: list[int]) -> int:
    """Return the length of the longest run of consecutive integers, such as 4, 5, 6, that all occur
    somewhere in `nums`. An empty list gives 0."""
    present, best = set(nums), 0
    for start in present:
        if start - 1 not in present:
            end = start
            while end in present:
                end += 1
            best = max(best, end - start)
    return best


@task(
    "python_sorting",
    usual=lambda rng: (integers(rng, rng.randint(3, 25), -50, 50),),
    large=lambda rng: (integers(rng, 1500, -10_000, 10_000),),
    edges={
        "empty": ([],),
        "one": ([1],),
        "two": ([3, 1],),
        "equal": ([2, 2, 2],),
        "descending": ([3, 2, 1, 0],),
    },
    forbidden_names=("sort", "sorted", "heapq", "bisect", "queue"),
    libraries=(),
)
def sort_list(lst: list[int]) -> list[int]:
    """Return a list of the integers in `lst`, in ascending order. Do the sorting yourself: do not
    use `sorted`, `list.sort`, `heapq`, `bisect` or `queue`."""
    items, gap = list(lst), len(lst) // 2
    while gap:
        for end in range(gap, len(items)):
            at = end
            while at >= gap and items[at - gap] > items[at]:
                items[at - gap], items[at] = items[at], items[at - gap]
                at -= gap
        gap //= 2
    return items


@task(
    "remove_duplicates",
    usual=lambda rng: (sorted(integers(rng, rng.randint(5, 25), -8, 8)),),
    large=lambda rng: (sorted(integers(rng, 5000, -3000, 3000)),),
    edges={"empty": ([],), "all_same": ([4, 4, 4],), "none": ([1, 2, 3],)},
)
def remove_duplicates(nums: list[int]) -> list[int]:
    """`nums` is in ascending order. Return a list with each of its values once, in order."""
    return list(dict.fromkeys(nums))


@task(
    "rotate_array",
    usual=lambda rng: (integers(rng, rng.randint(3, 12), -20, 20), rng.randint(1, 25)),
    large=lambda rng: (integers(rng, 3000, 0, 999), rng.randint(10**8, 10**9)),
    edges={"empty": ([], 3), "zero": ([1, 2], 0), "full_turn": ([1, 2, 3], 3), "one": ([5], 8)},
)
def rotate_array(nums: list[int], k: int) -> list[int]:
    """Return the list that results from moving the last item of `nums` to its front, `k` times.
    `k` is from 0 to a billion, and `nums` may be empty."""
    cut = len(nums) - k % len(nums) if nums else 0
    return nums[cut:] + nums[:cut]


@task(
    "top_k_frequent",
    usual=lambda rng: ([*integers(rng, rng.randint(8, 30), -4, 4), 7, 6, 5], rng.randint(1, 4)),
    large=lambda rng: (integers(rng, 5000, 0, 2000), 50),
    edges={"one": ([9], 1), "tie": ([3, 1, 2], 2), "all": ([2, 1, 2], 2)},
)
def top_k_frequent(nums: list[int], k: int) -> list[int]:
    """Return the `k` values that occur most often in `nums`, the most frequent first. Of two that
    occur equally often, the smaller comes first. There are at least `k` distinct values."""
    from collections import Counter

    counts = Counter(nums)
    return sorted(counts, key=lambda value: (-counts[value], value))[:k]
