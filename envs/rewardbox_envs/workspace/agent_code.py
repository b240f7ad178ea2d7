"""The workspace's code, as a verifier reaches it: always in another process."""

import importlib.machinery
import importlib.util
import os
import subprocess
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from rewardbox.sandbox.judging import Run
from rewardbox_envs.python.judging.as_main import run_program
from rewardbox_envs.python.judging.verdicts import CONTACT
from rewardbox_envs.python.proxy.link import RemoteAnswer
from rewardbox_envs.python.settings import AnswerSettings
from rewardbox_envs.python.verifier.solution import (
    STARTS_A_PROGRAM,
    as_subprocess_gives,
    give_up,
    is_run_by,
    run_once,
    starred,
)

VERIFIER_FILE = "<verifier>"

_LOOKING = {"open", "os.listdir", "os.scandir", "os.chdir", "sqlite3.connect"}
_IN_PROCESS = "it runs code from the workspace itself: import that, or set shared_process=True"
_NO_PROGRAMS = "a verifier can start no program but subprocess.run([sys.executable, 'FILE.py'])"


class AgentCode:
    """Makes importing or running a workspace's file lead to another process.

    Attributes:
        was_read: Whether the verifier has looked at anything of the agent's.
    """

    def __init__(self, run: Run, names: dict[str, Any], shared_process: bool) -> None:
        self._run, self._shared_process = run, shared_process
        self._inside = os.getcwd() + os.sep
        self._remote = RemoteAnswer("", AnswerSettings(), run, names)
        self.was_read = False
        sys.meta_path.append(self)  # last, so that no file of the agent's stands in for a library
        loader: Any = importlib.machinery.SourceFileLoader
        execute = loader.exec_module
        loader.exec_module = lambda it, module: (
            self._fill(module, it.path)
            if self._holds(it.path) and not shared_process
            else execute(it, module)
        )
        subprocess.run = self._run_a_file  # type: ignore[assignment]
        for name in ("stat", "lstat", "access"):
            setattr(os, name, self._noting(getattr(os, name)))
        sys.addaudithook(self._watch)

    def note_a_read(self, *_: object) -> None:
        if not self.was_read:
            self.was_read = True
            self._run.record(CONTACT)

    def _noting(self, look: Callable[..., Any]) -> Callable[..., Any]:
        """Whether a file is there is the agent's doing too, and no audit event tells of that."""

        def wrapper(path: Any, *args: Any, **options: Any) -> Any:
            if self._holds(path):
                self.note_a_read()
            return look(path, *args, **options)

        return wrapper

    def find_spec(self, name: str, path: Any = None, target: object = None) -> Any:
        for folder in filter(self._holds, path or [".", *sys.path]):
            stem = os.path.join(folder, name.rpartition(".")[2])
            for file in filter(os.path.isfile, [f"{stem}/__init__.py", f"{stem}.py"]):
                return importlib.util.spec_from_file_location(name, os.path.abspath(file))
            if os.path.isdir(stem):
                package = importlib.machinery.ModuleSpec(name, None)
                package.submodule_search_locations = [stem]
                return package
        return None

    def _holds(self, path: Any) -> bool:
        is_a_path = isinstance(path, str | bytes | os.PathLike)
        return is_a_path and (os.path.abspath(os.fsdecode(path)) + os.sep).startswith(self._inside)

    def _fill(self, module: ModuleType, path: str) -> None:
        self.note_a_read()
        folders = [*filter(self._holds, [*sys.path, "."])]
        theirs = self._remote.import_file(module.__name__, os.fspath(path), folders)

        def attribute(name: str) -> Any:
            if name == "__all__":
                return starred(self._remote.names(theirs), sys._getframe(1).f_globals)
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(theirs, name)

        vars(module)["__getattr__"] = attribute

    def _run_a_file(self, command: Any, *, input: Any = None, **options: Any) -> Any:
        words = [*map(str, command)] if isinstance(command, list | tuple) else []
        if len(words) < 2 or "python" not in os.path.basename(words[0]) or words[1][:1] == "-":
            give_up(_NO_PROGRAMS, self._run)
        self.note_a_read()
        program = self._run.start_program(run_file, words[1:])
        self._remote.forget_process()
        return as_subprocess_gives(run_once(program, words, input), options)

    def _watch(self, event: str, args: tuple[Any, ...]) -> None:
        if event in STARTS_A_PROGRAM:
            give_up(_NO_PROGRAMS, self._run)
        elif event in _LOOKING and self._holds(args[0] or "."):
            self.note_a_read()
        elif event == "exec" and self._may_run_nothing and is_run_by(VERIFIER_FILE):
            give_up(_IN_PROCESS, self._run)

    @property
    def _may_run_nothing(self) -> bool:
        return self.was_read and not self._shared_process


def run_file(arguments: list[str]) -> None:
    """The agent's side."""
    sys.argv[:] = arguments
    sys.path.insert(0, os.path.dirname(os.path.abspath(arguments[0])))
    run_program(_compiled(arguments[0]), (), True, [])


def _compiled(path: str) -> Any:
    """A generator, so that a missing or broken file fails as the program."""
    with open(path, "rb") as file:
        yield compile(file.read(), path, "exec", dont_inherit=True)
