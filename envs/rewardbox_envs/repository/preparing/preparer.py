"""Preparing tasks, several at a time. Each entry appears whole, or not at all."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from rewardbox import InvalidTask, SandboxError
from rewardbox.authoring import Once
from rewardbox.commands import complain
from rewardbox.sandbox import Sandbox
from rewardbox_envs.patch.edits.parsing import BadEdit
from rewardbox_envs.repository import cache
from rewardbox_envs.repository.cache import Entry, Venv
from rewardbox_envs.repository.changes import Tree
from rewardbox_envs.repository.preparing import clones, environments, metadata, trees
from rewardbox_envs.repository.preparing.environments import Choices
from rewardbox_envs.repository.preparing.proving import prove
from rewardbox_envs.repository.preparing.tools import Unusable
from rewardbox_envs.repository.task import RepositoryTask

T = TypeVar("T")


@contextlib.contextmanager
def holding_the_cache() -> Iterator[None]:
    """One process prepares at a time, so it can remove what a killed one has left."""
    partial = cache.root() / "partial"
    if not _can_write():
        yield
        return
    (cache.root() / "tasks").mkdir(parents=True, exist_ok=True)
    with open(cache.root() / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            complain("Waiting for another `rewardbox prepare` to end.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(exist_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(partial, ignore_errors=True)
            trees.remove_unused_files()


class Preparer:
    """Threads may share it. Once `stop` is set, no further entry is stored."""

    def __init__(
        self, places: Sequence[Path], choices: Choices, isolation: str, *, again: bool
    ) -> None:
        self._places, self._choices, self._isolation = places, choices, isolation
        self._again = again
        self._locks = Once[threading.Lock]()
        self._clones, self._venvs = Once[Path | Unusable](), Once[Venv | Unusable]()
        self._whole, self._doubted = Once[bool](), set[str]()
        self.stop = threading.Event()

    def prepare(self, task: RepositoryTask) -> list[str]:
        """Make the task's entry, unless a sound one is there. Raises `Unusable`.

        Returns:
            Why each defence that is off for the task is off.
        """
        with self._locks.get(task.cache_key, threading.Lock):
            try:
                entry = cache.read_entry(task.cache_key)
            except InvalidTask:
                entry = None
            try:
                if entry is None or (task.reward == "tests" and not self._is_sound(entry, task)):
                    if not _can_write():
                        raise Unusable(f"it is not ready, and you cannot write to {cache.root()}")
                    with tempfile.TemporaryDirectory(dir=cache.root() / "partial") as work:
                        entry = self._make(task, Path(work), entry)
            except (SandboxError, OSError) as error:  # the machine's fault, so nothing is stored
                raise Unusable(f"{error}, so try again") from None
        if entry.problem and task.reward == "tests":
            raise Unusable(entry.problem)
        return [cause for cause in (entry.baseline or {}).values() if cause]

    def _is_sound(self, entry: Entry, task: RepositoryTask) -> bool:
        if self._again or not (entry.proof and (venv := entry.setting)):
            return False
        # With nothing chosen, it keeps the environment that an earlier choice gave it.
        name = environments.environment_name(task, self._choices)
        if any(self._choices) and not environments.is_named(venv, name):
            return False
        folder = cache.task_folder(task.cache_key)
        prepared = task.prepared_as(entry, folder / "tree")
        try:
            census = prepared.check_tree()
        except InvalidTask:
            return False
        if not self._whole.get(venv.name, lambda: environments.is_whole(venv.name)):
            return False
        if entry.baseline is not None:
            return True
        # It is from before there were surveys and sizes, so only a run can show that it is whole.
        with contextlib.closing(Sandbox(self._isolation)) as sandbox:
            entry.baseline, entry.tree_sizes = prepared.survey(sandbox), census.sizes
        if entry.baseline is None:
            self._doubted.add(task.cache_key)
        elif _can_write():
            with self._locks.get(name, threading.Lock):
                environments.note_sizes(venv.name)
            cache.write(folder / "entry.json", entry.model_dump_json())
        return entry.baseline is not None

    def _make(self, task: RepositoryTask, work: Path, earlier: Entry | None) -> Entry:
        clone = _shared(self._clones, task.repo, lambda: clones.find_clone(task.repo, self._places))
        (folder := work / "entry").mkdir()
        project = work / "project"
        clones.check_out(clone, task.base_commit, project)
        clones.apply_diff("setup_patch", task.setup_patch, project)
        try:
            before, _ = Tree(project, {}).apply(task.reference or "")
            entry = Entry(before_code={path: cache.storable(text) for path, text in before.items()})
            _ = task.replace(before_code=entry.before_code).prompt
        except (BadEdit, InvalidTask) as error:
            raise Unusable(f"the real change cannot be used: {error}") from None
        if task.reward == "tests":
            try:
                entry.setting = self._venv(task, clone, project)
                self._add_tests(
                    task, entry, project, is_new=not cache.task_folder(task.cache_key).exists()
                )
                project.rename(folder / "tree")
            except Unusable as cause:
                problem = cache.storable(str(cause))
                if "No module named" in problem:
                    problem += ". Add its package with --require"
                if earlier and earlier.proof and not (self._again and entry.setting):
                    raise Unusable(f"{problem}. It stays as it was prepared before") from None
                entry = Entry(before_code=entry.before_code, problem=problem)
        (folder / "entry.json").write_text(entry.model_dump_json())
        if self.stop.is_set():  # the interruption may be why a step has failed
            raise Unusable("it was interrupted")
        with contextlib.suppress(FileNotFoundError):
            cache.task_folder(task.cache_key).rename(work / "replaced")
        folder.rename(cache.task_folder(task.cache_key))
        return entry

    def _venv(self, task: RepositoryTask, clone: Path, tree: Path) -> Venv:
        name = environments.environment_name(task, self._choices)

        is_anew = self._again or task.cache_key in self._doubted
        # A build writes to its folder, so it gets a work tree of its own.
        project = tree.parent / "environment" / "project"

        def build() -> Venv:
            if not is_anew and (found := environments.find_venv(name)):
                return found
            complain(f"Building an environment for {task.repo} {task.release}")
            clones.check_out(clone, task.environment_commit or task.base_commit, project)
            fingerprint = metadata.fingerprint(project)
            with self._locks.get(name, threading.Lock):
                built = environments.build_environment(name, project, task.release, self._choices)
            self._venvs.get(built.name + fingerprint, lambda: built)  # it needs nothing added
            return built

        def add_dependencies() -> Venv:
            clones.check_out(clone, task.base_commit, project)
            with self._locks.get(name, threading.Lock):
                return environments.add_dependencies(shared, project, task.release, self._choices)

        shared = _shared(self._venvs, f"{name} {is_anew}", build)
        return _shared(self._venvs, shared.name + metadata.fingerprint(tree), add_dependencies)

    def _add_tests(
        self, task: RepositoryTask, entry: Entry, project: Path, *, is_new: bool
    ) -> None:
        """Make the work tree into the one that answers are judged on, and prove it."""
        assert entry.setting
        environments.add_built_files(entry.setting, project, task.release, self._choices)
        for path in clones.files_changed_by(task.test_patch, project):
            file = project / path
            entry.before_tests[path] = file.read_text(errors="replace") if file.is_file() else None
        clones.apply_diff("test_patch", task.test_patch, project)
        python = cache.environment_folder(entry.setting.name) / "bin/python"
        trees.compile_and_share(project, python, afresh=not is_new)
        suite = task.tests_on(project, entry.setting, auto_timeout=task.run_timeout)
        if not suite.files:
            raise Unusable(f"there is no file {task.test_files[0]}")
        with contextlib.closing(Sandbox(self._isolation)) as sandbox:
            real = task.prepared_as(entry, project).real_change[1]
            try:
                entry.proof = prove(task, suite, real, sandbox)
            except Unusable:
                sandbox.confirm()  # a failure that may be the machine's is not stored
                raise
            entry.baseline = task.prepared_as(entry, project).survey(sandbox)
        if entry.baseline is None:
            raise Unusable("its tests are flaky with the real change")
        entry.tree_sizes = cache.census(project).sizes


def _shared(made: Once[T | Unusable], name: str, make: Callable[[], T]) -> T:
    """What many tasks need is made once. If that fails, it fails for them all."""

    def attempt() -> T | Unusable:
        try:
            return make()
        except Unusable as cause:
            return cause

    if isinstance(found := made.get(name, attempt), Unusable):
        raise Unusable(str(found))
    return found


def _can_write() -> bool:
    """A full cache may be read-only, or another user's, as in an image."""
    return os.access(cache.root(), os.W_OK) or not cache.root().exists()
