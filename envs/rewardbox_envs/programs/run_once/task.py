"""Running a program for a caller who judges it, as a server's `/run_code` does."""

import base64
import re
import time
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, model_validator

from rewardbox import Environment, Result, SandboxError
from rewardbox.authoring import Seconds
from rewardbox.sandbox import Job, Outcome, Sandbox
from rewardbox.sandbox.judging import Command, pack
from rewardbox_envs.languages.building import COMPILE_SECONDS, Build, build
from rewardbox_envs.languages.catalogue import PYTHON, LanguageName, known_languages
from rewardbox_envs.languages.language import Language
from rewardbox_envs.programs.run_once.settings import SCRIPT_FILE, RunRequest
from rewardbox_envs.programs.task import StdioTask
from rewardbox_envs.python.libraries import OUR_OWN

_JUDGE_SECONDS = 60.0
_MOST_FILES, _MOST_MIB, _LONGEST_PATH = 1000, 16, 200
_KILLED = -9
# Harnesses, such as verl's for a function, begin by importing half of the standard library.
_PREAMBLE = ("statistics", "copy", "datetime", "heapq", "string", "traceback")


class Step(NamedTuple):
    """How the compiler or the program ended. `exit_code` is `None` if it ran out of time."""

    exit_code: int | None
    seconds: float
    output: str = ""
    errors: str = ""


class ProgramResult(Result):
    """It has `passed` if each step exited with 0. The feedback says what has been left out.

    Attributes:
        files: Those of `fetch_files` that the program left, as base64.
    """

    compiling: Step | None = None
    running: Step | None = None
    files: dict[str, str] = Field(default_factory=dict)


class ProgramTask(Environment):
    """A program, whose "answer" is its input. So the cases of one program share a task.

    It is not a registered kind, since a reward for merely exiting would teach nothing.

    Attributes:
        timeout: Seconds of CPU time or sleep for the run, with the start of its runtime.
        files: What the compiler and the program find in their folder.
        fetch_files: What to read from that folder afterwards.
        libraries: What Python may import, besides the standard library and those that we bring.
        compile_only: Stop after compiling. The build is kept for later runs.
    """

    model_config = ConfigDict(ser_json_bytes="base64")

    kind: Literal["program"] = "program"
    code: bytes = Field(repr=False)
    language: LanguageName = PYTHON
    timeout: Seconds = 10.0
    compile_timeout: Seconds = COMPILE_SECONDS
    files: dict[str, bytes] = Field(default={}, repr=False, max_length=_MOST_FILES)
    fetch_files: tuple[str, ...] = Field(default=(), max_length=_MOST_FILES)
    libraries: tuple[str, ...] = ()
    compile_only: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.code) + sum(map(len, self.files.values())) > _MOST_MIB << 20:
            raise ValueError(f"the code and its files may take {_MOST_MIB} MiB in all")
        for path in (*self.files, *self.fetch_files):
            _check_path(path)
        if self.files:
            _check_names_differ([self._main_file(), *self.files])
        return self

    @property
    def is_compiled(self) -> bool:
        return bool(self._language and self._language.is_compiled)

    def judge(self, answer: str, sandbox: Sandbox) -> ProgramResult:
        stdin = answer.encode(errors="replace")
        if not self._language:
            return self._run(sandbox, self._script_job(stdin), None)
        started = time.monotonic()
        built = build(sandbox, self._language, self._source, self.files, self.compile_timeout)
        compiling = _step_of(built, time.monotonic() - started) if self.is_compiled else None
        if built.succeeded and not self.compile_only:
            return self._run(sandbox, self._command_job(built, stdin), compiling)
        return ProgramResult(
            status="passed" if built.succeeded else "error",
            score=float(built.succeeded),
            isolation=built.isolation,
            compiling=compiling,
        )

    @cached_property
    def _language(self) -> Language | None:
        """`None` for Python."""
        return known_languages().get(self.language)

    @property
    def _source(self) -> str:
        return self.code.decode(errors="replace")

    def _main_file(self) -> str:
        if not self._language:
            return SCRIPT_FILE
        return self._language.file_for(self._language.variables_of(self._source))

    def _script_job(self, stdin: bytes) -> Job:
        libraries = self._libraries_needed()
        job = self._job(self.files | {SCRIPT_FILE: self.code}, stdin, self.memory_mb)
        return replace(job, libraries=libraries, self_test=StdioTask.self_test_with(libraries))

    def _command_job(self, built: Build, stdin: bytes) -> Job:
        command = built.command(self.memory_mb, self.files)
        job = self._job(command, stdin, self.memory_mb + built.toolchain.language.startup_mb)
        return replace(job, profile=built.toolchain.profile)

    def _job(self, runnable: Command | dict[str, bytes], stdin: bytes, memory_mb: int) -> Job:
        return Job(
            judge="rewardbox_envs.programs.preload:ExecutionJudge",
            task=b"",
            answer=pack(RunRequest(runnable, stdin, self.fetch_files)),
            timeout=self.timeout,
            run_timeout=self.timeout,
            judge_timeout=_JUDGE_SECONDS,
            memory_mb=memory_mb,
        )

    def _libraries_needed(self) -> tuple[str, ...]:
        """A parent with libraries is slower to fork, so only code that names one gets it."""
        modules = [content for name, content in self.files.items() if name.endswith(".py")]
        code = b"\n".join([self.code, *modules])
        others = [name for name in self.libraries if name not in OUR_OWN]
        if any(_is_named(name, code) for name in others):
            return *_PREAMBLE, *OUR_OWN, *others
        if any(_is_named(name, code) for name in OUR_OWN):
            return *_PREAMBLE, *OUR_OWN
        return _PREAMBLE if _is_named("statistics", code) else ()

    def _run(self, sandbox: Sandbox, job: Job, compiling: Step | None) -> ProgramResult:
        started = time.monotonic()
        outcome = sandbox.run(job)
        running = _step_of_run(outcome, time.monotonic() - started)
        notes = outcome.notes if outcome.ending == "finished" else {}
        failed, _ = outcome.failure or ("error", "")
        return ProgramResult(
            status="passed" if running.exit_code == 0 else failed,
            score=float(running.exit_code == 0),
            feedback="; ".join(notes.get("omissions", ())),
            isolation=outcome.isolation,
            compiling=compiling,
            running=running,
            files=notes.get("files", {}),
        )


def _check_path(path: str) -> None:
    parsed = PurePosixPath(path)
    is_inside = parsed.parts and not parsed.is_absolute() and ".." not in parsed.parts
    is_plain = path.isprintable() and not path.endswith(("/", "/."))
    if not (is_inside and is_plain) or len(path.encode()) > _LONGEST_PATH:
        raise ValueError(f"{path!r:.60} must be a short, relative path, such as 'data/a.txt'")


def _check_names_differ(names: list[str]) -> None:
    paths = [PurePosixPath(name) for name in names]
    taken = {folder for path in paths for folder in path.parents}
    for path in paths:
        if path in taken:
            raise ValueError(
                f"the name {path} is taken, by the code, a file or a folder: rename it"
            )
        taken.add(path)


def _is_named(library: str, code: bytes) -> bool:
    name = library.partition(".")[0].encode()
    return name in code and bool(re.search(rb"\b%s\b" % re.escape(name), code))


def _step_of(built: Build, seconds: float) -> Step:
    exit_code = built.exit_code
    if exit_code is None and not built.timed_out:
        exit_code = _KILLED
    return Step(exit_code, seconds, errors=built.messages)


def _step_of_run(outcome: Outcome, seconds: float) -> Step:
    if outcome.ending == "crashed":  # the judge only copies bytes, so no program can cause this
        raise SandboxError("the run was interrupted")
    if outcome.ending == "timeout":
        return Step(None, seconds)
    if outcome.failure:
        return Step(_KILLED, seconds, errors=f"Killed: {outcome.failure[1]}\n")
    notes = outcome.notes
    output = base64.b64decode(notes["output"]).decode(errors="replace")
    return Step(notes["exit_code"], notes["seconds"], output, notes["errors"])
