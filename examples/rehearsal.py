"""Known good and bad replies, sent through a recipe's own reward before anything is trained.

A smoke run's model writes a few tokens, which never get as far as a sandbox or a compiler.
"""

import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable

import preflight
from rewardbox import Environment

Reward = Callable[[Environment, str], float | None]

_NUMBER = re.compile(r"(?<![\w.])\d+")


def rehearse(tasks: Iterable[Environment], reward: Reward) -> None:
    """Print the rewards for a task of each kind. Exits unless the good reply earns the most."""
    by_kind = defaultdict(list)
    for env in itertools.islice(tasks, preflight.TASKS_READ):
        if env.kind == "maths" or (env.reference and env.for_reference is env):
            by_kind[env.kind].append(env)
    if not by_kind:
        print("These tasks have no reference, so there is no known good reply to send.")
    for of_a_kind in by_kind.values():
        # One is enough, since public datasets have a few wrong references and weak tests.
        if not any(_tells_apart(env, reward) for env in of_a_kind[: preflight.TASKS_TRIED]):
            sys.exit("The reward does not tell them apart. Check the tasks with `rewardbox audit`.")


def _tells_apart(env: Environment, reward: Reward) -> bool:
    good, bad = _good_and_bad(env)
    replies = {"its reference": good, "a wrong answer": bad, "no answer": "I give up."}
    rewards = [reward(env, reply) for reply in replies.values()]
    print(f"Known replies to the {env.kind} task {env.name}:")
    for name, value in zip(replies, rewards, strict=True):
        print(f"  {name:<16}{'unscored' if value is None else f'{value:5.2f}'}", flush=True)
    return None not in rewards and rewards[0] > max(rewards[1:])


def _good_and_bad(env: Environment) -> tuple[str, str]:
    """The bad one has the right form, so that it is judged as fully as the good one."""
    if env.kind == "maths":
        return f"\\boxed{{{env.label}}}", "\\boxed{-123456789}"
    if env.kind == "launch_config":
        return env.reference, _NUMBER.sub(lambda found: str(2 * int(found[0])), env.reference)
    if env.kind in ("patch", "repository"):
        return env.reference, _with_a_comment_instead(env.reference)
    language = getattr(env, "language", "python")
    if env.kind == "kernel":
        wrong = env.reference.replace("tl.load(", "1 + tl.load(")
    else:
        wrong = env.reference.replace("return ", "return 0 * ").replace("print(", "print(0, ")
    if language != "python" or wrong == env.reference:
        wrong = env.reference[: len(env.reference) // 2]
    return f"```{language}\n{env.reference}\n```", f"```{language}\n{wrong}\n```"


def _with_a_comment_instead(edits: str) -> str:
    """The reference is a diff, or SEARCH and REPLACE blocks."""
    if "<<<<<<< SEARCH" in edits:
        return re.sub(r"(?ms)^=======\n.*?^>>>>>>>", "=======\n# To do.\n>>>>>>>", edits)
    return re.sub(r"(?m)^\+(?!\+\+ ).*", "+# To do.", edits)
