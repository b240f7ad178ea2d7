"""From commits to rows, of patch tasks or of repository tasks. None of the project's code runs."""

import abc
import argparse
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rewardbox import InvalidTask, environment_from_row, extract_answer
from rewardbox_envs.commands.mining.anonymity import Anonymiser
from rewardbox_envs.commands.mining.history import Blobs, Change, Commit, History, Unsuitable
from rewardbox_envs.datasets.patches import FORMAT_VERSION
from rewardbox_envs.patch import PatchTask
from rewardbox_envs.repository.protected_files import is_a_test_module, looks_like_a_test

Files = dict[str, str]
Mined = tuple[list[str], dict[str, Any]]
"""The paths that a real change edits, and its row."""


class Miner(abc.ABC):
    """`options` are those of `rewardbox mine`. `skipped` counts the commits left out, by cause."""

    usual_paths: tuple[str, ...] = ()

    def __init__(self, history: History, options: argparse.Namespace) -> None:
        self._history, self._options = history, options
        self._anonymiser = Anonymiser(history.people())
        self.skipped: Counter[str] = Counter()

    def rows(self) -> Iterator[Mined]:
        with self._history.files() as blobs:
            for commit in self._history.commits(self._options.path or self.usual_paths):
                try:
                    yield self._row(commit, blobs)
                except Unsuitable as reason:
                    self.skipped[str(reason)] += 1
                except InvalidTask:
                    self.skipped["only spacing changes, or the code is too large"] += 1

    @abc.abstractmethod
    def _row(self, commit: Commit, blobs: Blobs) -> Mined: ...

    def _files(self, changes: list[Change], blobs: Blobs) -> tuple[Files, Files]:
        """The files that an answer is to edit, before and after."""
        if not 0 < len(changes) <= self._options.max_files:
            raise Unsuitable("no file, or more than --max-files")
        before = {
            change.path: blobs.text(change.old, self._options.max_bytes) for change in changes
        }
        after = {change.path: blobs.text(change.new, self._options.max_bytes) for change in changes}
        if not any(self._options.contains in text for text in [*before.values(), *after.values()]):
            raise Unsuitable("no file holds the text of --contains")
        return before, after

    def _problem(self, commit: Commit, *code: str) -> str:
        if message := self._anonymiser.message(commit.message, commit.people, "".join(code)):
            return message
        raise Unsuitable("no message")

    def _check_size(self, diff: str) -> None:
        text = f"\n{diff}"
        headings = text.count("\n+++ b/") + text.count("\n+++ /dev/null")
        if text.count("\n+") + text.count("\n-") - 2 * headings > self._options.max_changed_lines:
            raise Unsuitable("more than --max-changed-lines")


class PatchMiner(Miner):
    """Rows with `before_code` and `after_code`."""

    def _row(self, commit: Commit, blobs: Blobs) -> Mined:
        before, after = (
            {path: self._anonymiser.code(text) for path, text in files.items()}
            for files in self._files(commit.changes, blobs)
        )
        message = self._problem(commit, *before.values(), *after.values())
        code: dict[str, Any] = {"before_code": before, "after_code": after}
        if self._options.max_files == 1:
            [path] = before
            code = {"path": path, "before_code": before[path], "after_code": after[path]}
        task = PatchTask(task=message, metric="tokens", **code)  # the metric that asks most of it
        self._check_size(diff := task.true_diff())
        if not task.judge(extract_answer(diff, task) or "").passed:
            raise Unsuitable("its own diff does not give the change")
        return list(before), {
            "version": FORMAT_VERSION,
            "task_id": commit.hash[:12],
            "commit": commit.hash,
            "message": task.task,
            "prompt": task.prompt,
            "path": task.path,
            "before_code": _as_column(task.before_code),
            "after_code": _as_column(task.after_code),
        }


class RepositoryMiner(Miner):
    """Rows in SWE-bench's layout. `rewardbox prepare` finds out which tests a commit mends."""

    usual_paths = ("*.py",)

    def __init__(self, history: History, options: argparse.Namespace) -> None:
        self._repo = history.folder.name.removesuffix(".git")
        if not re.fullmatch(r"\w[\w.-]*", self._repo):
            raise ValueError(
                f"tasks are named after the clone's folder, and {self._repo!r} cannot be such a "
                "name: rename it with letters, digits, dots and dashes alone"
            )
        self._newest_of_version: dict[str, str] = {}
        super().__init__(history, options)

    def _row(self, commit: Commit, blobs: Blobs) -> Mined:
        changes = [change for change in commit.changes if not looks_like_a_test(change.path)]
        if not any(change.path.endswith(".py") for change in changes):
            raise Unsuitable("no Python source changes")
        before, _ = self._files(changes, blobs)
        test_patch = self._test_patch(commit)
        self._check_size(patch := self._history.diff(commit, list(before)))
        row = {
            "instance_id": f"{self._repo}-{commit.hash[:12]}",
            "repo": self._repo,
            "base_commit": commit.parent,
            "test_patch": test_patch,
            "patch": patch,
            "problem_statement": self._problem(commit, *before.values()),
            "FAIL_TO_PASS": [],
            "PASS_TO_PASS": [],
        }
        _ = environment_from_row(row, before_code=before).prompt  # it may raise InvalidTask
        row["version"] = version = self._version(commit)
        # Or a version's packages would be those of whichever task is prepared first.
        row["environment_setup_commit"] = self._newest_of_version.setdefault(version, commit.hash)
        return list(before), row

    def _test_patch(self, commit: Commit) -> str:
        """`--path` chooses the source alone, so this looks at the whole commit."""
        tests = list(filter(looks_like_a_test, self._history.paths_changed_by(commit)))
        if not any(map(is_a_test_module, tests)):
            raise Unsuitable("no test module changes")
        diff = self._history.diff(commit, tests)
        if len(diff.encode()) > self._options.max_bytes:
            raise Unsuitable("the diff of the tests is over --max-bytes")
        return diff

    def _version(self, commit: Commit) -> str:
        """The last release's major and minor number, or else the half of the year: `2024-H2`."""
        if release := re.search(r"\d+\.\d+", self._history.last_release(commit.parent)):
            return release[0]
        year, month, _ = commit.date.split("-")
        return f"{year}-H{1 if int(month) <= 6 else 2}"


def _as_column(code: str | Files) -> object:
    """Several files are a list, since Arrow would make a column of every path."""
    return code if isinstance(code, str) else [{"path": p, "content": c} for p, c in code.items()]
