"""Preparing tasks, several at a time. Each entry appears whole, or not at all."""

import contextlib
import fcntl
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
        self.stop = threading.Event()

    def prepare(self, task: RepositoryTask) -> None:
        """Make the task's entry, unless a sound one is there. Raises `Unusable`."""
        with self._locks.get(task.cache_key, threading.Lock):
            entry = cache.read_entry(task.cache_key)
            if entry is None or (task.reward == "tests" and not self._is_sound(entry, task)):
                with tempfile.TemporaryDirectory(dir=cache.root() / "partial") as work:
                    entry = self._make(task, Path(work), entry)
        if entry.problem and task.reward == "tests":
            raise Unusable(entry.problem)

    def _is_sound(self, entry: Entry, task: RepositoryTask) -> bool:
        if self._again or not (entry.proof and entry.setting):
            return False
        if not environments.find_venv(entry.setting.name):
            return False
        # With nothing chosen, it keeps the environment that an earlier choice gave it.
        is_as_chosen = entry.setting.name == environments.environment_name(task, self._choices)
        return is_as_chosen or not any(self._choices)

    def _make(self, task: RepositoryTask, work: Path, earlier: Entry | None) -> Entry:
        clone = _shared(self._clones, task.repo, lambda: clones.find_clone(task.repo, self._places))
        (folder := work / "entry").mkdir()
        project = work / "project"
        clones.check_out(clone, task.base_commit, project)
        clones.apply_diff("setup_patch", task.setup_patch, project)
        try:
            before, real = Tree(project, {}).apply(task.reference or "")
            entry = Entry(before_code={path: _storable(text) for path, text in before.items()})
            _ = task.replace(before_code=entry.before_code).prompt
        except (BadEdit, InvalidTask) as error:
            raise Unusable(f"the real change cannot be used: {error}") from None
        if task.reward == "tests":
            try:
                entry.setting = self._venv(task, clone, project)
                self._add_tests(task, entry, project, real)
                project.rename(folder / "tree")
            except Unusable as cause:
                problem = _storable(str(cause))
                if "No module named" in problem:
                    problem += ". Add its package with --require"
                if earlier and earlier.proof and not self._again:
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

        # A build writes to its folder, so it gets a work tree of its own.
        project = tree.parent / "environment" / "project"

        def build() -> Venv:
            if not self._again and (found := environments.find_venv(name)):
                return found
            complain(f"Building an environment for {task.repo} {task.release}")
            clones.check_out(clone, task.environment_commit or task.base_commit, project)
            fingerprint = metadata.fingerprint(project)
            built = environments.build_environment(name, project, task.release, self._choices)
            self._venvs.get(name + fingerprint, lambda: built)  # that commit needs nothing added
            return built

        def add_dependencies() -> Venv:
            clones.check_out(clone, task.base_commit, project)
            with self._locks.get(name, threading.Lock):
                return environments.add_dependencies(shared, project, task.release, self._choices)

        shared = _shared(self._venvs, name, build)
        return _shared(self._venvs, name + metadata.fingerprint(tree), add_dependencies)

    def _add_tests(
        self, task: RepositoryTask, entry: Entry, project: Path, real: dict[str, str]
    ) -> None:
        """Make the work tree into the one that answers are judged on, and prove it."""
        assert entry.setting
        environments.add_built_files(entry.setting, project, task.release, self._choices)
        for path in clones.files_changed_by(task.test_patch, project):
            file = project / path
            entry.before_tests[path] = file.read_text(errors="replace") if file.is_file() else None
        clones.apply_diff("test_patch", task.test_patch, project)
        python = cache.environment_folder(entry.setting.name) / "bin/python"
        trees.compile_and_share(project, python)
        suite = task.tests_on(project, entry.setting, auto_timeout=task.run_timeout)
        if not suite.files:
            raise Unusable(f"there is no file {task.test_files[0]}")
        kept = task.without_tests(real, Tree(project, entry.before_tests), entry.setting)
        with contextlib.closing(Sandbox(self._isolation)) as sandbox:
            try:
                entry.proof = prove(task, suite, kept, sandbox)
            except SandboxError as error:
                raise Unusable(f"{error}, so try again") from None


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


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
