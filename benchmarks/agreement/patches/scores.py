"""The patch metrics: their agreement with difflib, their speed, and what they pay lazy edits."""

import functools
import time
from collections.abc import Callable
from statistics import fmean

from benchmarks.agreement.patches import commits as patches
from benchmarks.report import compare, show
from rewardbox_envs.launch_config import parse_answer
from rewardbox_envs.patch import PatchTask, patch_reward
from rewardbox_envs.patch.similarity.metrics import METRICS, MetricName


def patch_speed() -> None:
    if not (commits := patches.commits()):
        print("patch speed: skipped, since the commits are not here. See docs/performance.md.")
        return
    edits = [
        (commit, predicted, commit.reply(predicted))
        for commit in commits
        for predicted in (commit.after, commit.half(), commit.lazy("replace them with pass"))
        if predicted and predicted.splitlines() != commit.before.splitlines()
    ]

    def rate(score: Callable[..., float], scores: dict[int, float]) -> float:
        started = time.perf_counter()
        found = [score(*edit) for edit in edits]
        seconds = time.perf_counter() - started
        assert all(scores.setdefault(n, s) == s for n, s in enumerate(found)), "the scores differ"
        return len(edits) / seconds

    for metric, goal in (("lines", 1), ("swe_rl", 8)):
        timed = functools.partial(rate, scores={})
        ours = functools.partial(
            timed, lambda c, _, reply, m=metric: patch_reward(reply, *c, metric=m)
        )
        theirs = functools.partial(
            timed, lambda c, text, _, m=metric: patches.on_difflib(m, c, text)
        )
        compare(f"{metric}, against difflib", goal, ours, theirs)
    for size in (8, 1):
        groups = [(commit, _group_of(commit, size)) for commit in commits]
        ours, theirs = (functools.partial(_rate, groups, metric) for metric in ("blend", "lines"))
        compare(f"blend against lines, {size} to a task", 1 / 3, ours, theirs)


def _group_of(commit: patches.Commit, size: int) -> list[str]:
    """Replies that change code, and are not the real change, so that `blend` does all its work."""
    nearly = (f"{commit.after}\nBLOCK_{n} = {n}\n" for n in range(size))
    return [*map(commit.reply, nearly)]


def _rate(groups: list[tuple[patches.Commit, list[str]]], metric: MetricName) -> float:
    """By the clock, since `blend` has a process to parse for it. No cache holds so many tasks."""
    started = time.perf_counter()
    for commit, replies in groups:
        task = PatchTask(
            before_code=commit.before, after_code=commit.after, path="k.py", metric=metric
        )
        assert all(task.judge(reply).status == "wrong" for reply in replies)
    return sum(len(replies) for _, replies in groups) / (time.perf_counter() - started)


def patch_quality() -> None:
    if not (commits := patches.commits()):
        print("patch quality: skipped, since the commits are not here. See docs/performance.md.")
        return
    edits = [_edits_to(commit, commits[number - 7]) for number, commit in enumerate(commits)]
    for metric in METRICS:
        rows = [
            {
                name: max(patch_reward(commit.reply(text), *commit, metric=metric), 0)
                for name, text in texts.items()
            }
            for commit, texts in zip(commits, edits, strict=True)
        ]
        assert {row["true edit"] for row in rows} == {1}
        names = dict.fromkeys(name for row in rows for name in row)
        means = {name: fmean(row[name] for row in rows if name in row) for name in names}
        print(f"{metric}:", ", ".join(f"{name} {mean:.2f}" for name, mean in means.items()))
        halved = [row for row in rows if "half" in row]
        wins = [row["half"] > max(row[name] for name in patches.LAZY) for row in halved]
        print(f"  half beats all five lazy edits on {fmean(wins):.0%} of {len(wins)}")


def _edits_to(commit: patches.Commit, other: patches.Commit) -> dict[str, str]:
    foreign = [line for _, _, new in other.changes() for line in new][:5]
    edits = {"true edit": commit.after, "half": commit.half()}
    edits |= {policy: commit.lazy(policy) for policy in patches.LAZY}
    edits |= {
        "repeat the lines": commit.rewritten(lambda old, new: old + old),
        "another commit's lines": commit.rewritten(lambda old, new: foreign),
        "true edit with a syntax error": f"{commit.after}(\n",
    }
    return {name: text for name, text in edits.items() if text is not None}


def hostile_text() -> None:
    units = ["<<<<<<< SEARCH\n", "<<<<<<< SEARCH\na\n=======\n", "<", "=======\n", "@@ -1 +1 @@\n"]
    units += ["{", '{"a":', "{'num_warps':[", '{"a":"', '"</think>"', "{a:1,", "{ #", "\n"]
    replies = [unit * ((1 << 20) // len(unit)) for unit in units]
    readers = (parse_answer, lambda reply: patch_reward(reply, "a\n", "b\n"))
    worst = max(_seconds(read, reply) for reply in replies for read in readers) * 1000
    show("1 MB of unclosed markers or braces", worst, "ms, at worst", 100, worst < 100)
    ways = [(metric, "") for metric in METRICS]
    ways += [("blend", f"a{ending}") for ending in (".py", ".cu", ".js", ".rs", ".txt")]
    slowest, name = max(
        (_seconds_to_judge(metric, path, *texts), f"{name}, {metric} {path}")
        for name, *texts in patches.hostile()
        for metric, path in ways
    )
    show(f"slowest patch: {name}", slowest, "s", 1, slowest < 1)


def _seconds_to_judge(metric: MetricName, path: str, reply: str, before: str, after: str) -> float:
    """By the clock, so that the process that parses counts too."""
    started = time.perf_counter()
    PatchTask(before_code=before, after_code=after, path=path, metric=metric).judge(reply)
    return time.perf_counter() - started


def _seconds(function: Callable[..., object], *args: str) -> float:
    started = time.process_time()
    function(*args)
    return time.process_time() - started
