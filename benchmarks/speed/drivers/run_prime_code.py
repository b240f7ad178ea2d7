import importlib
import sys
import sysconfig
from concurrent.futures import ProcessPoolExecutor

from timing import WORK, report

# Importing it through `verl` would need torch and Ray.
sys.path.append(f"{sysconfig.get_path('purelib')}/verl/utils/reward_score")
prime_code = importlib.import_module("prime_code")
if "limit" in WORK:  # `compute_score` has no argument for it
    check_at = prime_code.apps_check_correctness
    prime_code.apps_check_correctness = lambda **given: check_at(
        **given | {"timeout": WORK["limit"]}
    )


def check(reply_and_cases: list) -> bool:
    try:
        return prime_code.compute_score(*reply_and_cases)[0] is True
    except UnboundLocalError:  # so it ends for a wrong answer, unless it is asked for part marks
        return False


if __name__ == "__main__":
    with ProcessPoolExecutor(WORK["workers"]) as pool:
        report(lambda answers: list(pool.map(check, answers)))
