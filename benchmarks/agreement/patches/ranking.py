"""How the patch metrics rank real patches whose verdicts are known, and edits of known worth."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import NamedTuple

from benchmarks.agreement.known_answers import clone_of
from benchmarks.agreement.patches import imitations
from benchmarks.agreement.patches.commits import Commit
from benchmarks.agreement.patches.files import applied_by_git, files_of, paths_in
from benchmarks.agreement.patches.published import (
    Issue,
    Published,
    graded_runs,
    issues,
    published_patches,
)
from rewardbox_envs.patch import apply_edits, patch_reward
from rewardbox_envs.patch.similarity.metrics import METRICS, MetricName

HALVES = ("The half that `blend` was tuned on", "The half that was held out")


class Answer(NamedTuple):
    """`sort` is `resolves`, `fails`, `lazy`, `misplaced`, `recommented` or `flipped`."""

    sort: str
    reply: str
    before: dict[str, str]
    after: dict[str, str]


Scores = dict[str, list[float]]  # one task's, by the sort of answer


def _auc(task: Scores) -> list[float]:
    return [(a > b) + (a == b) / 2 for a in task["resolves"] for b in task["fails"]]


def _beats(winners: str, losers: str) -> Callable[[Scores], list[float]]:
    return lambda task: [score > max(task[losers]) for score in task[winners] if task[losers]]


# Each gives one task's observations, and its figure is the mean over those of all tasks.
FIGURES: dict[str, Callable[[Scores], list[float]]] = {
    "AUC within a task": _auc,
    "A resolving patch beats six lazy edits": _beats("resolves", "lazy"),
    "It beats the real code in the wrong place": _beats("resolves", "misplaced"),
    "The real code with other comments beats a flipped operator": _beats("recommented", "flipped"),
    "The real code in the wrong place earns": lambda task: task["misplaced"],
    "A resolving patch earns": lambda task: task["resolves"],
    "A failing patch earns": lambda task: task["fails"],
}


def print_table() -> None:
    if not (tasks := dict(_tasks())):
        print("Skipped: the patches, since their clones are absent. See docs/patches.md.")
        return
    for number, title in enumerate(HALVES):
        half = [x for name, x in tasks.items() if zlib.crc32(name.encode()) % 2 == number]
        scores = [[_scores(answers, metric) for answers in half] for metric in METRICS]
        names = " | ".join(f"`{metric}`" for metric in METRICS)
        print(f"| {title}: {len(half)} tasks | Of | {names} |\n{'|---' * (len(METRICS) + 2)}|")
        for name, observe in FIGURES.items():
            columns = [[x for task in of_one for x in observe(task)] for of_one in scores]
            figures = " | ".join(f"{fmean(column):.3f}" if column else "" for column in columns)
            print(f"| {name} | {len(columns[0]):,} | {figures} |", flush=True)
        print()


def _scores(answers: list[Answer], metric: MetricName) -> Scores:
    scores: Scores = defaultdict(list)
    for sort, *given in answers:
        scores[sort].append(max(patch_reward(*given, metric=metric), 0))
    return scores


def _tasks() -> Iterator[tuple[str, list[Answer]]]:
    """The issues of SWE-bench Lite that one patch resolves and another does not."""
    lite, by_issue = issues("lite"), defaultdict(list)
    for found in (*graded_runs(), *published_patches()):
        by_issue[found.instance_id].append(found)
    for name, patches in by_issue.items():
        has_both = len({found.resolved for found in patches}) == 2
        if has_both and name in lite and clone_of(lite[name].repo).is_dir():
            before = files_of(lite[name], paths_in(lite[name].golden_patch))
            if before and (after := applied_by_git(before, lite[name].golden_patch)):
                real = [*_real_answers(lite[name], patches, before, after)]
                if len({answer.sort for answer in real}) == 2:
                    yield name, [*real, *_imitations(lite[name], before, after)]


def _real_answers(
    issue: Issue, patches: list[Published], before: dict[str, str], after: dict[str, str]
) -> Iterator[Answer]:
    """Each that applies, and does something that no earlier one did."""
    seen = {frozenset[tuple[str, str]]()}
    for found in patches:
        files = before | files_of(issue, paths_in(found.patch))
        edited = frozenset((apply_edits(files, found.patch) or files).items() - files.items())
        if edited not in seen:
            seen.add(edited)
            yield Answer("resolves" if found.resolved else "fails", found.patch, files, after)


def _imitations(issue: Issue, before: dict[str, str], after: dict[str, str]) -> Iterator[Answer]:
    [path] = before  # as in each issue of Lite
    change = Commit(before[path], after[path])
    edits = [("lazy", text) for text in imitations.lazy_edits(change, issue.problem_statement)]
    edits += [
        ("misplaced", imitations.misplaced(change)),
        ("recommented", imitations.with_other_comments(change)),
        ("flipped", imitations.with_a_flipped_operator(change)),
    ]
    return (Answer(sort, change.reply(text), before, after) for sort, text in edits if text)
