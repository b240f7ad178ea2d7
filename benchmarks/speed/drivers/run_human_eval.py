from concurrent.futures import ThreadPoolExecutor

from human_eval.execution import check_correctness

from timing import WORK, report

problems = {problem["task_id"]: problem for problem in WORK["tasks"]}


def check(sample: dict[str, str]) -> bool:
    return check_correctness(problems[sample["task_id"]], sample["completion"], 3.0)["passed"]


# A thread pool over `check_correctness` is how the harness's own command runs.
with ThreadPoolExecutor(WORK["workers"]) as pool:
    report(lambda samples: list(pool.map(check, samples)))
