"""From commits to rows, of patch tasks or of repository tasks. None of the project's code runs."""

import abc
import argparse
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from rewardbox import InvalidTask, environment_from_row, extract_answer
from rewardbox_envs.commands.mining.anonymity import Anonymiser
from rewardbox_envs.commands.mining.boilerplate import Boilerplate
from rewardbox_envs.commands.mining.causes import KEEPABLE, Cause, Unsuitable
from rewardbox_envs.commands.mining.history import Blobs, Change, Commit, History
from rewardbox_envs.commands.mining.vagueness import is_vague
from rewardbox_envs.datasets.patches import FORMAT_VERSION
from rewardbox_envs.patch import PatchTask, changes_code
from rewardbox_envs.repository.protected_files import is_a_test_module, looks_like_a_test

_MESSAGES_TO_LEARN_FROM = 20_000
# These follow a change, and are no part of it.
_SUPPORTING = re.compile(
    r"(?:^|[/_])(?:tests?|bench|benchmarks?|examples?|docs?)/|\.(?:md|rst|txt)$", re.I
)
_REVERT = re.compile(r"(?>\[[^\[\]]*+\][ :]*+)*+(?:revert|back out)\b", re.I)
_REVERTED = re.compile(r"This reverts commit\s([\da-f]{40,64})")

Files = dict[str, str]


class Mined(NamedTuple):
    """A row, with the files that an answer is to edit."""

    row: dict[str, Any]
    before: Files
    after: Files


class Miner(abc.ABC):
    """`options` are those of `rewardbox mine`. `skipped` counts the commits left out, by cause."""

    usual_paths: tuple[str, ...] = ()

    def __init__(self, history: History, options: argparse.Namespace) -> None:
        self._history, self._options = history, options
        self._anonymiser = Anonymiser(history.people())
        self._boilerplate = Boilerplate(history.messages(_MESSAGES_TO_LEARN_FROM))
        self._admitted = {cause for word, cause in KEEPABLE.items() if word in options.keep}
        self._reverted: set[str] = set()  # newest first, so a revert is seen before its target
        self.skipped: Counter[Cause] = Counter()

    def rows(self) -> Iterator[Mined]:
        with self._history.files() as blobs:
            for commit in self._history.commits(self._options.path or self.usual_paths):
                try:
                    yield self._mine(commit, blobs)
                except Unsuitable as unsuitable:
                    self.skipped[unsuitable.cause] += 1
                except InvalidTask:
                    self.skipped[Cause.INVALID] += 1

    @abc.abstractmethod
    def _to_edit(self, commit: Commit) -> list[Change]: ...

    @abc.abstractmethod
    def _row(self, commit: Commit, problem: str, before: Files, after: Files) -> dict[str, Any]: ...

    def _mine(self, commit: Commit, blobs: Blobs) -> Mined:
        undoes = _REVERTED.findall(commit.message)
        self._reverted.update(undoes)
        before, after = self._files(self._to_edit(commit), blobs)
        lines = self._history.lines_changed_by(commit)
        if sum(lines.get(path, 0) for path in before) > self._options.max_changed_lines:
            raise Unsuitable(Cause.MANY_LINES)
        problem = self._problem(commit, "\n".join([*before.values(), *after.values()]))
        # First, so that `--keep` is never advised for a commit that cannot be a task.
        row = self._row(commit, problem, before, after)

        is_revert = bool(undoes or _REVERT.match(commit.message))
        faults = {
            Cause.COMMENTS: not any(changes_code(p, before[p], after[p]) for p in before),
            Cause.REVERTS: is_revert or commit.hash in self._reverted,
            Cause.PARTIAL: _is_mostly_elsewhere(lines, before),
            Cause.VAGUE: is_vague(problem, before),
        }
        for cause, applies in faults.items():
            if applies and cause not in self._admitted:
                raise Unsuitable(cause)
        return Mined(row, before, after)

    def _files(self, changes: list[Change], blobs: Blobs) -> tuple[Files, Files]:
        """The files that an answer is to edit, before and after."""
        if not changes:
            raise Unsuitable(Cause.NO_FILE)
        if len(changes) > self._options.max_files:
            raise Unsuitable(Cause.MANY_FILES)
        before = {
            change.path: blobs.text(change.old, self._options.max_bytes) for change in changes
        }
        after = {change.path: blobs.text(change.new, self._options.max_bytes) for change in changes}
        if not any(self._options.contains in text for text in [*before.values(), *after.values()]):
            raise Unsuitable(Cause.LACKS_TEXT)
        return before, after

    def _problem(self, commit: Commit, code: str) -> str:
        message = commit.message
        if "boilerplate" not in self._options.keep:
            message = self._boilerplate.strip(message)
        if problem := self._anonymiser.message(message, commit.people, code):
            return problem
        raise Unsuitable(Cause.NO_MESSAGE)

    def _check_length(self, prompt: str) -> None:
        limit = self._options.max_prompt_characters
        if limit and len(prompt) > limit:
            raise Unsuitable(Cause.LONG_PROMPT)


class PatchMiner(Miner):
    """Rows with `before_code` and `after_code`."""

    def _to_edit(self, commit: Commit) -> list[Change]:
        return commit.changes

    def _row(self, commit: Commit, problem: str, before: Files, after: Files) -> dict[str, Any]:
        before, after = (
            {path: self._anonymiser.code(text) for path, text in files.items()}
            for files in (before, after)
        )
        fields: dict[str, Any] = {"before_code": before, "after_code": after}
        if self._options.max_files == 1:
            [path] = before
            fields = {"path": path, "before_code": before[path], "after_code": after[path]}
        characters = self._options.excerpt_characters
        shown = {"excerpt_characters": characters} if characters else {}
        fields |= shown
        task = PatchTask(task=problem, metric="tokens", **fields)  # the metric that asks most of it
        self._check_length(prompt := task.prompt)
        if not task.judge(extract_answer(task.true_diff(), task) or "").passed:
            raise Unsuitable(Cause.WRONG_DIFF)
        return {
            "version": FORMAT_VERSION,
            "task_id": commit.hash[:12],
            "commit": commit.hash,
            "message": task.task,
            "prompt": prompt,
            "path": task.path,
            "before_code": _as_column(task.before_code),
            "after_code": _as_column(task.after_code),
            **shown,
        }


class RepositoryMiner(Miner):
    """Rows in SWE-bench's layout. `rewardbox prepare` finds out which tests a commit mends."""

    usual_paths = ("*.py",)

    def __init__(self, history: History, options: argparse.Namespace) -> None:
        self._repo = history.name
        if not re.fullmatch(r"\w[\w.-]*", self._repo):
            raise ValueError(
                f"tasks are named after the clone's folder, and {self._repo!r} cannot be such a "
                "name: rename it with letters, digits, dots and dashes alone"
            )
        self._newest_of_version: dict[str, str] = {}
        super().__init__(history, options)

    def _to_edit(self, commit: Commit) -> list[Change]:
        changes = [change for change in commit.changes if not looks_like_a_test(change.path)]
        if not any(change.path.endswith(".py") for change in changes):
            raise Unsuitable(Cause.NO_SOURCE)
        return changes

    def _row(self, commit: Commit, problem: str, before: Files, after: Files) -> dict[str, Any]:
        row = {
            "instance_id": f"{self._repo}-{commit.hash[:12]}",
            "repo": self._repo,
            "base_commit": commit.parent,
            "test_patch": self._test_patch(commit),
            "patch": self._history.diff(commit, list(before)),
            "problem_statement": problem,
            "FAIL_TO_PASS": [],
            "PASS_TO_PASS": [],
        }
        self._check_length(environment_from_row(row, before_code=before).prompt)
        row["version"] = version = self._version(commit)
        # Or a version's packages would be those of whichever task is prepared first.
        row["environment_setup_commit"] = self._newest_of_version.setdefault(version, commit.hash)
        return row

    def _test_patch(self, commit: Commit) -> str:
        """`--path` chooses the source alone, so this looks at the whole commit."""
        tests = list(filter(looks_like_a_test, self._history.lines_changed_by(commit)))
        if not any(map(is_a_test_module, tests)):
            raise Unsuitable(Cause.NO_TEST)
        diff = self._history.diff(commit, tests)
        if len(diff.encode()) > self._options.max_bytes:
            raise Unsuitable(Cause.LARGE_TESTS)
        return diff

    def _version(self, commit: Commit) -> str:
        """The last release's major and minor number, or else the half of the year: `2024-H2`."""
        if release := re.search(r"\d+\.\d+", self._history.last_release(commit.parent)):
            return release[0]
        year, month, _ = commit.date.split("-")
        return f"{year}-H{1 if int(month) <= 6 else 2}"


def _is_mostly_elsewhere(lines: dict[str, int], files: Files) -> bool:
    """Whether the message is likely to be about files that the task does not show."""
    others = (path for path in lines if path not in files and not looks_like_a_test(path))
    elsewhere = sum(lines[path] for path in others if not _SUPPORTING.search(path))
    return elsewhere > sum(lines.get(path, 0) for path in files)


def _as_column(code: str | Files) -> object:
    """Several files are a list, since Arrow would make a column of every path."""
    return code if isinstance(code, str) else [{"path": p, "content": c} for p, c in code.items()]
