"""What it costs to find the answer in a long reply, and how that grows on hostile text."""

import functools
import timeit

from benchmarks.report import show
from rewardbox import Environment, extract_answer, load_environment
from rewardbox_envs.code import StdioTask
from rewardbox_envs.patch import PatchTask

SIZE = 32 << 10
THOUGHT = (
    "Let's see. If dp[i] < dp[i - c] + 1, then we keep `dp[i]`, and it's fine for n <= 10^5.\n"
    'Wait, the statement says "at most", so the answer for [1, 5, 8] and 10 is 2.\n\n'
)
DRAFT = "Perhaps:\n```python\nfor c in coins:\n    dp[i] = min(dp[i], dp[i - c] + 1)  # hm\n```\n"
CODE = "def coin_change(coins, amount):\n    return -1 if amount else 0\n"
ANSWER = f"```python\n{CODE}```\n"

HOSTILE = ["```\n", "```python\nx = y\n```\n", "<think>", "</think>", '"</think>" ', "'''", '"\\']
HOSTILE += ["#```python\n</think>", "```\n#'''\n'''\n```\n", "<<<<<<< SEARCH\n</s>", "@@\n", "`"]
HOSTILE += ["x = '''\n", "def f(", "import (", "a = ", "for ", "f'{", "a\n", "print(a)\nSo it is\n"]
HOSTILE += ["<tool_call>", "\nuser\n", "assistant\n", "a[", "a.", "def f(a): pass\n", " ", ":\n"]
AROUND = [
    "{}",
    "<think>{}</think>" + ANSWER,
    ANSWER + "```python\n{}",
    "```python\n{}\n```\n" + ANSWER,
]


def extraction() -> None:
    function = load_environment("coin_change")
    program = StdioTask(cases=[{"input": "1", "output": "1"}])
    patch = PatchTask(before_code="a\n", after_code="b\n")
    prose = filled(THOUGHT, SIZE)
    replies = {
        "reasoning": f"<think>{prose}</think>{ANSWER}",
        "reasoning with drafts": f"<think>{filled(THOUGHT * 10 + DRAFT, SIZE)}</think>{ANSWER}",
        "reasoning, cut off": f"<think>{prose}",
        "prose and a fence": f"{prose}\n{ANSWER}",
        "prose and bare code": f"{prose}\n{CODE}",
        "prose alone": prose,
    }
    for name, reply in replies.items():
        slowest = max(_seconds(reply, env, 50) for env in (function, program, patch)) * 1000
        show(f"32 KB of {name}", slowest, "ms", 1, slowest < 1)

    growths, longest = [], 0.0
    for unit in HOSTILE:
        for around in AROUND:
            short, long = (
                _seconds(around.format(filled(unit, size)), function, 2)
                for size in (SIZE, 8 * SIZE)
            )
            growths.append(long / short)
            longest = max(longest, long)
    unit = f"x ({longest:.2f} s at worst)"
    show("hostile text, 256 KB against 32 KB", max(growths), unit, 24, max(growths) < 24)


def filled(unit: str, size: int) -> str:
    return unit * (size // len(unit))


def _seconds(reply: str, env: Environment, rounds: int) -> float:
    extract = functools.partial(extract_answer, reply, env)
    return min(timeit.repeat(extract, number=1, repeat=rounds))
