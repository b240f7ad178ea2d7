"""`rewardbox mine`: patch or repository tasks from a git history.

It stands above both kinds, so neither may import it.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from rewardbox import InvalidTask, extract_answer
from rewardbox.plugin import SplitFiles, add_split_options, positive_integer, print_lines
from rewardbox_envs.datasets.patches import FORMAT_VERSION
from rewardbox_envs.patch.anonymity import Anonymiser
from rewardbox_envs.patch.history import Blobs, Commit, History, Unsuitable
from rewardbox_envs.patch.task import PatchTask
from rewardbox_envs.repository import mining


def add_command(commands: Any) -> None:
    parser = commands.add_parser("mine", help="make patch or repository tasks from a git history")
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("repository", metavar="REPO", type=Path, help="a local git repository")
    add_split_options(parser, "files")
    add("--tests", action="store_true", help="make repository tasks, of commits that change tests")
    add("--path", metavar="GLOB", action="append", help="only files that match, such as '*.py'")
    add("--contains", metavar="TEXT", default="", help="only files that hold this text")
    add("--revision", default="HEAD", help="whose history to read (default: HEAD)")
    for option, default, meaning in [
        ("--max-files", 1, "matching files that a commit may change"),
        ("--max-bytes", 30_000, "size of each file"),
        ("--max-changed-lines", 100, "lines that a commit may add and remove"),
        ("--limit", 100_000, "number of tasks, from the newest commit"),
    ]:
        add(
            option,
            metavar="N",
            type=positive_integer,
            default=default,
            help=f"{meaning} (default: {default})",
        )


def run(arguments: argparse.Namespace) -> int:
    files = SplitFiles(arguments)
    skipped: Counter[str] = Counter()
    history = History(arguments.repository, arguments.revision)
    rows = mining.rows if arguments.tests else _rows
    for paths, row in islice(rows(history, arguments, skipped), arguments.limit):
        files.add(paths, row)
    for reason, commits in skipped.most_common():
        print_lines(f"Left out {commits:,} commits: {reason}")
    if not files:
        raise ValueError("no commit makes a task. Widen --path or the limits on size.")
    files.write()
    if arguments.tests:
        print_lines(*mining.next_steps(history, arguments))
    return 0


def _rows(
    history: History, arguments: argparse.Namespace, skipped: Counter[str]
) -> Iterator[tuple[list[str], dict[str, Any]]]:
    anonymiser = Anonymiser(history.people())
    with history.files() as blobs:
        for commit in history.commits(arguments.path or []):
            try:
                task = _task(commit, blobs, anonymiser, arguments)
            except Unsuitable as reason:
                skipped[str(reason)] += 1
            else:
                yield [change.path for change in commit.changes], _as_row(commit, task)


def _task(
    commit: Commit, blobs: Blobs, anonymiser: Anonymiser, limits: argparse.Namespace
) -> PatchTask:
    if not 0 < len(commit.changes) <= limits.max_files:
        raise Unsuitable("no file, or more than --max-files")
    before, after = {}, {}
    for change in commit.changes:
        old, new = blobs.both_texts(change, limits.max_bytes)
        before[change.path], after[change.path] = anonymiser.code(old), anonymiser.code(new)
    texts = [*before.values(), *after.values()]
    if not any(limits.contains in text for text in texts):
        raise Unsuitable("no file holds the text of --contains")
    message = anonymiser.message(commit.message, commit.people, "".join(texts))
    if not message:
        raise Unsuitable("no message")
    code: dict[str, Any] = {"before_code": before, "after_code": after}
    if limits.max_files == 1:
        [path] = before
        code = {"path": path, "before_code": before[path], "after_code": after[path]}
    try:
        task = PatchTask(task=message, metric="tokens", **code)  # the metric that asks most of it
    except InvalidTask:
        raise Unsuitable("only spacing changes, or the code is too large") from None
    diff = task.true_diff()
    if diff.count("\n+") + diff.count("\n-") - 2 * len(before) + 1 > limits.max_changed_lines:
        raise Unsuitable("more than --max-changed-lines")
    if not task.judge(extract_answer(diff, task) or "").passed:
        raise Unsuitable("its own diff does not give the change")
    return task


def _as_row(commit: Commit, task: PatchTask) -> dict[str, Any]:
    row = {"version": FORMAT_VERSION, "task_id": commit.hash[:12], "commit": commit.hash}
    row |= {"message": task.task, "prompt": task.prompt, "path": task.path}
    for column, code in {"before_code": task.before_code, "after_code": task.after_code}.items():
        # A list, since Arrow would make a column of every path.
        row[column] = (
            code if isinstance(code, str) else [{"path": p, "content": c} for p, c in code.items()]
        )
    return row
