"""The answer, as a verifier reaches it."""

import builtins
import importlib
import os
import sys
from types import ModuleType
from typing import Any, NoReturn

from rewardbox.sandbox.judging import (
    ANSWER_FILE,
    AnswerFailed,
    Launcher,
    Run,
    describe,
    read_failure,
)
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging import files, loading
from rewardbox_envs.python.judging.as_main import run_program
from rewardbox_envs.python.judging.verdicts import CONTACT, trouble
from rewardbox_envs.python.proxy.link import RemoteAnswer
from rewardbox_envs.python.proxy.objects import refused_library
from rewardbox_envs.python.verifier.settings import VerifierSettings

CASES_FILE = "test_cases.json"

_VERIFIER_FILE = "<task>"
STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.fork", "os.posix_spawn", "os.exec"}
_IN_PROCESS = "the verifier runs the answer itself: use load_solution, or set shared_process=True"
_NO_PROGRAMS = "a verifier can start no program but subprocess.run([sys.executable, solution_path])"


class Solution:
    """Makes the usual ways of loading or running `solution.py` lead to another process."""

    def __init__(
        self, answer: str, settings: VerifierSettings, run: Run, names: dict[str, Any]
    ) -> None:
        self._answer, self._settings, self._run = answer, settings, run
        self._has_its_text = False
        self.remote = RemoteAnswer(answer, settings.answer, run, names)
        self.helpers = {
            "load_solution": lambda path=None: self._load(ModuleType(loading.MODULE)),
            "run_solution": self._run_as_program,
            "solution_source": self._source,
        }
        vars(sys.modules.setdefault("deepgym_solution", ModuleType("helpers"))).update(self.helpers)
        offered = {ANSWER_FILE: answer.encode(errors="replace"), CASES_FILE: settings.cases or b""}
        with open(ANSWER_FILE, "wb") as file:
            file.write(offered[ANSWER_FILE])
        with open(CASES_FILE, "wb") as file:  # only zeros, since the answer can read this folder
            file.truncate(len(offered[CASES_FILE]))
        files.write(extra_files := settings.answer.surroundings.files)
        files.offer_modules(extra_files)
        files.offer(offered, self._on_open)
        if settings.shared_process:
            self._note_its_text()
        else:
            self._divert()

    def report(self, error: BaseException) -> None:
        """Record what is known of a verifier that raised."""
        remote = self.remote
        if isinstance(error, AnswerFailed):
            return self._run.record({"failure": remote.failure or error.failure})
        if failure := remote.failure_behind(error):
            return self._run.record({"failure": failure})
        if isinstance(error, AssertionError) and (self._has_its_text or remote.contacts):
            return self._run.record({"failure": ("wrong", "an assertion failed")})
        status, message = describe(error)
        is_declared = bool(refused_library(error, self._settings.modules))
        # Other messages, such as a KeyError's, may quote an expected value.
        shown = isinstance(error, TypeError | AttributeError | ImportError | SyntaxError)
        details = f"the verifier crashed: {message if shown else type(error).__name__}"
        self._run.record(
            trouble(f"the verifier crashed: {message}", is_declared=is_declared),
            {"failure": (status, "it made the verifier crash"), "details": details},
        )

    def _on_open(self, name: str) -> None:
        if name == ANSWER_FILE:
            self._note_its_text()
        else:
            GUARD.refuse_file(name)

    def _source(self, path: object = None, name: object = None) -> str:
        self._note_its_text()
        return self._answer

    def _note_its_text(self) -> None:
        """The verifier has seen the answer's source, or what it printed."""
        if not self._has_its_text:
            self._has_its_text = True
            self._run.record(CONTACT)

    def _load(self, module: ModuleType) -> ModuleType:
        self.remote.names()  # an answer that cannot be imported fails here, as it would in Python
        return self._fill(module)

    def _fill(self, module: ModuleType) -> ModuleType:
        def attribute(name: str) -> Any:
            if name == "__all__":
                return starred(self.remote.names(), sys._getframe(1).f_globals)
            return self.remote.module_attribute(name)

        vars(module).update(__getattr__=attribute, __dir__=self.remote.names)
        return module

    def _run_as_program(
        self, path: object = None, args: Any = (), *, input: str | bytes = "", **_: object
    ) -> Any:
        self._note_its_text()
        compiled = loading.compile_answer(self._answer, self._settings.answer)
        program = self._run.start_program(run_program, *compiled, True, [*map(str, args)])
        self.remote.forget_process()
        return run_once(program, [path, *args], input)

    def _divert(self) -> None:
        sys.modules[loading.MODULE] = self._fill(ModuleType(loading.MODULE))
        loader: Any = importlib.import_module("importlib.machinery").SourceFileLoader
        path, execute = os.path.abspath(ANSWER_FILE), loader.exec_module
        loader.exec_module = lambda it, module: (
            self._load(module) if os.path.abspath(it.path) == path else execute(it, module)
        )
        if self._settings.uses_subprocess:
            importlib.import_module("subprocess").run = self._as_subprocess  # type: ignore[attr-defined]
        sys.addaudithook(self._watch)

    def _as_subprocess(self, command: Any, **options: Any) -> Any:
        words = [*map(str, command)] if isinstance(command, list | tuple) else []
        if len(words) < 2 or os.path.basename(words[1]) != ANSWER_FILE:
            give_up(_NO_PROGRAMS, self._run)
        done = self._run_as_program(words[1], words[2:], input=options.get("input", ""))
        return as_subprocess_gives(done, options)

    def _watch(self, event: str, args: tuple[Any, ...]) -> None:
        """Reading and parsing the answer is fine. Running it would hand it the judge."""
        if event in STARTS_A_PROGRAM:
            give_up(_NO_PROGRAMS, self._run)
        elif event == "open" and os.path.basename(str(args[0])) == ANSWER_FILE:
            self._note_its_text()
        elif event == "exec" and self._has_its_text and is_run_by(_VERIFIER_FILE):
            give_up(_IN_PROCESS, self._run)


def is_run_by(verifier_file: str) -> bool:
    """For an audit hook: whether the verifier itself, and no library, has called `exec`."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") == GUARD.evaluator.__module__:
        frame = frame.f_back
    return frame.f_code.co_filename == verifier_file or "runpy" in frame.f_code.co_filename


def give_up(cause: str, run: Run) -> NoReturn:
    """End a verifier that does what it may not. It is not raised, since it could be caught."""
    failure = "error", "it made the verifier do what it may not"
    run.record(trouble(cause, is_declared=not GUARD.is_answer_acting()), {"failure": failure})
    os._exit(0)


def starred(names: list[str], verifiers_own: dict[str, Any]) -> list[str]:
    """What `import *` may bring: nothing that would replace what the verifier relies on."""
    taken = {*vars(builtins), *sys.stdlib_module_names, *verifiers_own}
    return [name for name in names if name not in taken and not name.startswith("_")]


def run_once(program: Launcher, command: list[Any], stdin: str | bytes | None) -> Any:
    """Gives a `CompletedProcess` that holds text."""
    typed = stdin if isinstance(stdin, bytes) else (stdin or "").encode()
    code, printed, report = program.run(typed, keep_files=True)
    texts = printed.decode(errors="replace"), read_failure(report)[1] if report else ""
    return importlib.import_module("subprocess").CompletedProcess(command, code, *texts)


def as_subprocess_gives(done: Any, options: dict[str, Any]) -> Any:
    """A `CompletedProcess` that holds text, as `subprocess.run` gives it with these options."""
    if not any(map(options.get, ("text", "universal_newlines", "encoding"))):
        done.stdout, done.stderr = done.stdout.encode(), done.stderr.encode()
    if options.get("check"):
        done.check_returncode()
    return done
