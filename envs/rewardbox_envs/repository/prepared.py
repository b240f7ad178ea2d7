"""A task's tree and environment, with its tests ready to run on them."""

import contextlib
import dataclasses
import threading
from collections.abc import Collection, Mapping
from functools import cached_property, partial

from rewardbox import InvalidTask, Result
from rewardbox.authoring import Attempt, PerProcess, Scoring
from rewardbox.sandbox import Outcome, Sandbox
from rewardbox_envs.patch.edits.parsing import BadEdit
from rewardbox_envs.repository import cache, findings, protected_files
from rewardbox_envs.repository.cache import Entry
from rewardbox_envs.repository.changes import Tree
from rewardbox_envs.repository.control import Control
from rewardbox_envs.repository.grading import grade
from rewardbox_envs.repository.helpers import Helpers, helpers_in, words_in
from rewardbox_envs.repository.project_tests import ProjectTests

_MOST_INSPECTED = 20


class Prepared:
    """Judges changes to one task's tree.

    Args:
        entry: The task's. It needs its proof only once something is run.
        suite: Its tests.
        reference: The real change.
        own: The files that are the tests', whatever their names.
    """

    def __init__(self, entry: Entry, suite: ProjectTests, reference: str, own: set[str]) -> None:
        self.entry, self.tree = entry, Tree(suite.tree, entry.before_tests)
        self._suite, self._reference, self._own = suite, reference, own
        self._control = Control(self._state)
        self._lock = PerProcess(threading.Lock)
        self._helpers: dict[str, Helpers] = {}

    @cached_property
    def real_change(self) -> tuple[dict[str, str], dict[str, str]]:
        """The files that it changes, before and after."""
        before, after = self.tree.apply(self._reference)
        kept = self._unprotected(after)
        return {path: before[path] for path in kept}, kept

    def without_tests(self, changes: Mapping[str, str]) -> dict[str, str]:
        """The changes that stand, once the tests and all that configures them are restored."""
        kept = self._unprotected(changes)
        return {path: text for path, text in kept.items() if not self.helpers(path).is_all}

    def helpers(self, path: str) -> Helpers:
        if path not in self.tree.paths:
            return Helpers({}, is_all=False)
        if path not in self._helpers:
            text, real = self.tree.read(path), self.real_change[1]
            self._helpers[path] = helpers_in(path, text, self._words_in_tests, real)
        return self._helpers[path]

    @cached_property
    def helper_files(self) -> dict[str, list[str]]:
        """The helpers in the modules that the tests name, by their file."""
        stems = {f"{word}.py" for word in self._imported_words}
        paths = [path for path in sorted(self.tree.paths) if path.rpartition("/")[2] in stems]
        plain = [path for path in paths if not (self.tree.folder / path).is_symlink()]
        found = {path: self.helpers(path) for path in self._unprotected(dict.fromkeys(plain, ""))}
        return {path: [*helpers.functions] for path, helpers in found.items() if helpers.functions}

    def judge(self, changes: Mapping[str, str], sandbox: Sandbox, scoring: Scoring) -> Result:
        with self._lock():  # a cache from before there were surveys has none
            if self.entry.baseline is None:
                self.entry.baseline = self.survey(sandbox)
        if self.entry.baseline is None:
            return Result.unscored(f"the real change does not pass just now. {cache.ADVICE}")
        run = partial(self._attempt, sandbox, [*self.entry.baseline], scoring)
        return self._control.settle(lambda: run(changes), lambda: run(self.real_change[1]))

    def survey(self, sandbox: Sandbox) -> dict[str, str] | None:
        def run(baseline: list[str] | None) -> tuple[bool, Outcome]:
            attempt = self._attempt(sandbox, baseline, "all", self.real_change[1])
            return attempt.result.passed, attempt.outcome

        return findings.survey(run, self.real_change[1])

    def check_tree(self) -> cache.Census:
        """Raises `InvalidTask` if a file has gone or been cut short."""
        census = cache.census(self.tree.folder)
        with contextlib.suppress(BadEdit, OSError):
            if self.entry.tree_sizes in ("", census.sizes) and self._has_the_shown_files():
                return census
        raise InvalidTask(f"{self.tree.folder} is damaged, or cannot be read. {cache.ADVICE}")

    def _has_the_shown_files(self) -> bool:
        """An entry from before sizes were stored has only these to go by."""
        shown = self.entry.before_code.items()
        return all(cache.storable(self.tree.read(path)) == text for path, text in shown if text)

    def _state(self) -> object:
        return self.check_tree(), cache.census(cache.environment_folder(self._suite.venv.name))

    def _attempt(
        self,
        sandbox: Sandbox,
        baseline: list[str] | None,
        scoring: Scoring,
        changes: Mapping[str, str],
    ) -> Attempt:
        proof = self.entry.proof
        assert proof
        suite = dataclasses.replace(
            self._suite,
            tests=[*proof.fail_to_pass, *proof.pass_to_pass],
            excused=proof.excused,
            stop_at_failure=scoring == "all",
            baseline=baseline,
            helpers=self.helper_files,
            inspected=proof.fail_to_pass[:_MOST_INSPECTED],
        )
        outcome = suite.run(
            sandbox, {path: self._with_helpers(path, changes[path]) for path in changes}
        )
        attempt = grade(outcome, proof, scoring)
        if baseline is not None and (cheat := findings.cheat_in(outcome, baseline)):
            return Attempt(attempt.result.caught(*cheat), outcome)
        return attempt

    def _with_helpers(self, path: str, text: str) -> str:
        """They are defined again at the file's end, so what the answer made of them is not used."""
        return "\n\n".join([text, *self.helpers(path).functions.values()]) if text else text

    def _unprotected(self, changes: Mapping[str, str]) -> dict[str, str]:
        return {
            path: text
            for path, text in changes.items()
            if path not in self._own and not protected_files.looks_like_a_test(path)
            if not protected_files.hides_a_module(path, self._suite.venv, self.tree.paths)
        }

    @cached_property
    def _test_texts(self) -> Collection[str]:
        return [(self.tree.folder / path).read_text(errors="replace") for path in self._suite.files]

    @cached_property
    def _words_in_tests(self) -> set[str]:
        return words_in(self._test_texts)

    @cached_property
    def _imported_words(self) -> set[str]:
        lines = (line for text in self._test_texts for line in text.split("\n"))
        return words_in(line for line in lines if line.lstrip().startswith(("import ", "from ")))
