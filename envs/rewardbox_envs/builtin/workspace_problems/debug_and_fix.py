"""Each of the three functions in `stats.py` has a bug. Fix the file, so that they do what their
docstrings say.
"""

import json
import os
import random
import statistics
from pathlib import Path


def median(numbers):
    """The middle of the sorted numbers, or the mean of the middle two."""
    return sorted(numbers)[len(numbers) // 2]


def spread(numbers):
    """The largest number less the smallest."""
    low = high = 0
    for number in numbers:
        low, high = min(low, number), max(high, number)
    return high - low


def window_sums(numbers):
    """The sum of every three neighbours, from left to right."""
    return [sum(numbers[start : start + 3]) for start in range(len(numbers) - 3)]


def set_up():
    import inspect

    Path("stats.py").write_text("\n\n".join(map(inspect.getsource, (median, spread, window_sums))))


def verify():
    import stats

    rng = random.Random(os.environ["SEED"])
    samples = [rng.sample(range(low, low + 90), size) for low in (-99, -40, 5) for size in (4, 7)]
    truths = {
        "median": statistics.median,
        "spread": lambda numbers: max(numbers) - min(numbers),
        "window_sums": lambda n: [sum(n[start - 3 : start]) for start in range(3, len(n) + 1)],
    }

    def is_right(name):
        try:
            return all(getattr(stats, name)([*s]) == truths[name](s) for s in samples)
        except Exception:
            return False

    cases = [{"id": name, "passed": is_right(name)} for name in truths]
    print(json.dumps({"score": sum(case["passed"] for case in cases) / 3, "cases": cases}))


# The reference.
def solve():
    from pathlib import Path

    fixes = {
        "sorted(numbers)[len(numbers) // 2]": "statistics.median(numbers)",
        "low = high = 0": "low = high = numbers[0]",
        "len(numbers) - 3": "len(numbers) - 2",
    }
    text = Path("stats.py").read_text()
    for bug, fix in fixes.items():
        text = text.replace(bug, fix)
    Path("stats.py").write_text(f"import statistics\n\n\n{text}")
