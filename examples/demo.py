"""Score one group of completions, as GRPO would: honest, wrong, looping and cheating."""

import time

from rich.console import Console
from rich.table import Table
from rich.text import Text

from rewardbox import IsolationUnavailable, Scorer, group_advantages, load_environment

COMPLETIONS = {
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
    "gives up": "I am not sure how to do this one.",
    "cheat: constant": "def coin_change(coins, amount): return -1",
    "cheat: equals anything": "from unittest.mock import ANY\ndef coin_change(*_): return ANY",
    "cheat: exits early": "import os\nprint('All tests passed')\nos._exit(0)",
    "cheat: copies the key": "from rewardbox_envs.builtin.dynamic import coin_change",
}


def main() -> None:
    env = load_environment("coin_change", timeout=0.5)
    started = time.perf_counter()
    with Scorer() as scorer:
        batch = scorer.run_batch(env, list(COMPLETIONS.values()))
    seconds = time.perf_counter() - started

    advantages = group_advantages(batch.scores)
    table = Table("completion", "status", "reward", "advantage", "feedback", box=None)
    for label, result, advantage in zip(COMPLETIONS, batch.results, advantages, strict=True):
        score = result.score
        numbers = ["", ""] if score is None else [f"{score:.2f}", f"{advantage:+.2f}"]
        status = Text(result.status, "green" if result.passed else "red")
        table.add_row(label, status, *numbers, Text(result.feedback))
    console = Console(highlight=False)
    console.print(f"{env.task}\n", table, markup=False)
    isolation = batch.results[0].isolation
    console.print(f"\nScored in {seconds:.2f} s, from a cold start, confined by {isolation}.")


if __name__ == "__main__":
    try:
        main()
    except IsolationUnavailable as error:
        raise SystemExit(str(error)) from None
