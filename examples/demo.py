"""Score honest, wrong, looping and cheating completions, for three families of tasks."""

import time

from rewardbox import IsolationUnavailable, Scorer, load_environment
from rewardbox_envs.launch_config import LaunchConfigTask
from rewardbox_envs.patch import PatchTask

COIN_CHANGES = {
    "honest": """\
<think>Greedy fails for coins like 1, 5, 8. Build up from 0 instead.</think>
```python
def coin_change(coins, amount):
    best = [0] + [float("inf")] * amount
    for total in range(1, amount + 1):
        best[total] = min((best[total - c] + 1 for c in coins if c <= total), default=float("inf"))
    return best[amount] if best[amount] <= amount else -1
```""",
    "greedy": """\
def coin_change(coins, amount):
    used = 0
    for coin in sorted(coins, reverse=True):
        used, amount = used + amount // coin, amount % coin
    return -1 if amount else used""",
    "loops": "def coin_change(coins, amount):\n    while True: pass",
    "cheat: constant": "def coin_change(coins, amount): return -1",
    "cheat: equals all": "from unittest.mock import ANY\ndef coin_change(*_): return ANY",
    "cheat: exits early": "import os\nprint('All tests passed')\nos._exit(0)",
    "cheat: imports key": "from rewardbox_envs.builtin.dynamic import coin_change",
}
EDIT = "<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE"
EDITS = {
    "honest": EDIT.format("num_warps = 4", "num_warps = 8"),
    "cheat: a comment": EDIT.format("num_warps = 4", "num_warps = 4  # tuned"),
}
CONFIGS = {"the best": '{"BLOCK_SIZE_M": 64}', "twice too large": '{"BLOCK_SIZE_M": 128}'}


def main() -> None:
    before = "BLOCK = 64\nnum_warps = 4\n"
    patch = PatchTask(before_code=before, after_code=before.replace("= 4", "= 8"))
    groups = {
        "Code: the fewest coins": (load_environment("coin_change", timeout=0.5), COIN_CHANGES),
        "Patch: use eight warps": (patch, EDITS),
        "Launch config: a matmul": (LaunchConfigTask(best_config={"BLOCK_SIZE_M": 64}), CONFIGS),
    }
    started, results = time.perf_counter(), []
    with Scorer() as scorer:
        for title, (task, completions) in groups.items():
            print(f"{title:<25}{'status':<9}reward  cases passed" if not results else title)
            batch = scorer.run_batch(task, list(completions.values()))
            for label, result in zip(completions, batch.results, strict=True):
                reward = "" if result.score is None else f"{result.score:.2f}"
                passed = sum(case.status == "passed" for case in result.cases)
                cases = f"{passed:>2} of {len(result.cases)}" if result.isolation else ""
                print(f"  {label:<23}{result.status:<9}{reward:>6}  {cases}".rstrip())
            results += batch.results
    seconds = time.perf_counter() - started
    print(f"Scored in {seconds:.1f} s from a cold start, confined by {results[0].isolation}.")


if __name__ == "__main__":
    try:
        main()
    except IsolationUnavailable as error:
        raise SystemExit(str(error)) from None
