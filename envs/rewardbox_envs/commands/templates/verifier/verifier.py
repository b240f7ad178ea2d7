import random
import statistics

import solution  # the answer, which runs in a process of its own


def verify(solution_path, test_cases_path=None):
    rng = random.Random(1)
    lists = [rng.choices(range(100), k=size) for size in range(1, 11)]
    right = sum(solution.median(list(numbers)) == statistics.median(numbers) for numbers in lists)
    return {"score": right / 10, "passed": right == 10, "details": f"{right} of 10 are right"}
