"""`rewardbox mine --tests`: rows in SWE-bench's layout, from commits that change code and tests.

It runs none of the project's code. `rewardbox prepare` finds out which tests a commit mends.
"""

import argparse
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rewardbox import InvalidTask, environment_from_row
from rewardbox_envs.patch.anonymity import Anonymiser
from rewardbox_envs.patch.history import Blobs, Commit, History, Unsuitable
from rewardbox_envs.repository.protection import is_a_test_module, looks_like_a_test

_MAJOR_MINOR = re.compile(r"\d+\.\d+")


def rows(
    history: History, options: argparse.Namespace, skipped: Counter[str]
) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Each row, after the paths that its real change edits. `skipped` counts the other commits."""
    repo = history.folder.name.removesuffix(".git")
    if not re.fullmatch(r"\w[\w.-]*", repo):
        raise ValueError(
            f"tasks are named after the clone's folder, and {repo!r} cannot be such a name: "
            "rename it with letters, digits, dots and dashes alone"
        )
    anonymiser = Anonymiser(history.people())
    newest_of_version: dict[str, str] = {}
    with history.files() as blobs:
        for commit in history.commits(options.path or ["*.py"]):
            try:
                before = _source_files(commit, blobs, options)
                row = {
                    "instance_id": f"{repo}-{commit.hash[:12]}",
                    "repo": repo,
                    "base_commit": commit.parent,
                    "test_patch": _test_patch(history, commit, options.max_bytes),
                    "patch": _patch(history, commit, list(before), options.max_changed_lines),
                    "problem_statement": _problem(commit, anonymiser, before),
                    "FAIL_TO_PASS": [],
                    "PASS_TO_PASS": [],
                }
                _check_it_makes_a_prompt(row, before)
            except Unsuitable as reason:
                skipped[str(reason)] += 1
                continue
            row["version"] = version = _version(history, commit)
            # Or a version's packages would be those of whichever task is prepared first.
            row["environment_setup_commit"] = newest_of_version.setdefault(version, commit.hash)
            yield list(before), row


def next_steps(history: History, options: argparse.Namespace) -> Iterator[str]:
    """What to tell the user once the files are written."""
    yield "No test has been run. To keep the commits that mend a test, run:"
    out = options.out
    for file in (out, out.with_name(f"{out.stem}.held_out{out.suffix}")):
        if file.exists():
            ready = file.with_name(f"{file.stem}.ready.jsonl")
            command = "rewardbox", "prepare", file, "--clones", history.folder, "--out", ready
            yield f"  {shlex.join(map(str, command))}"


def _source_files(commit: Commit, blobs: Blobs, options: argparse.Namespace) -> dict[str, str]:
    """The files that an answer is to edit, as they were."""
    changes = [change for change in commit.changes if not looks_like_a_test(change.path)]
    if not any(change.path.endswith(".py") for change in changes):
        raise Unsuitable("no Python source changes")
    if len(changes) > options.max_files:
        raise Unsuitable("more source files than --max-files")
    texts = {change.path: blobs.both_texts(change, options.max_bytes) for change in changes}
    if not any(options.contains in text for both in texts.values() for text in both):
        raise Unsuitable("no file holds the text of --contains")
    return {path: old for path, (old, _) in texts.items()}


def _test_patch(history: History, commit: Commit, max_bytes: int) -> str:
    """`--path` chooses the source alone, so this looks at the whole commit."""
    tests = list(filter(looks_like_a_test, history.paths_changed_by(commit)))
    if not any(map(is_a_test_module, tests)):
        raise Unsuitable("no test module changes")
    diff = history.diff(commit, tests)
    if len(diff.encode()) > max_bytes:
        raise Unsuitable("the diff of the tests is over --max-bytes")
    return diff


def _patch(history: History, commit: Commit, paths: list[str], max_lines: int) -> str:
    diff = history.diff(commit, paths)
    headings = diff.count("\n+++ b/") + diff.count("\n+++ /dev/null")
    if diff.count("\n+") + diff.count("\n-") - 2 * headings > max_lines:
        raise Unsuitable("more than --max-changed-lines")
    return diff


def _problem(commit: Commit, anonymiser: Anonymiser, files: dict[str, str]) -> str:
    if message := anonymiser.message(commit.message, commit.people, "".join(files.values())):
        return message
    raise Unsuitable("no message")


def _check_it_makes_a_prompt(row: dict[str, Any], before: dict[str, str]) -> None:
    try:
        _ = environment_from_row(row, before_code=before).prompt
    except InvalidTask:
        raise Unsuitable("only spacing changes, or the code is too large") from None


def _version(history: History, commit: Commit) -> str:
    """The last release's major and minor number, or else the half of the year, as in `2024-H2`."""
    if release := _MAJOR_MINOR.search(history.last_release(commit.parent)):
        return release[0]
    year, month, _ = commit.date.split("-")
    return f"{year}-H{1 if int(month) <= 6 else 2}"
