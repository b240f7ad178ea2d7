"""Judging an answer by a task's own program, which gets the answer's path and gives a score."""

import builtins
import contextlib
import importlib
import io
import json
import marshal
import math
import os
import sys
from types import ModuleType
from typing import Any

from rewardbox.sandbox.inside.judge import Run
from rewardbox_envs.code.judges import files, source
from rewardbox_envs.code.judges.link import RemoteAnswer
from rewardbox_envs.code.judges.objects import TESTS_MODULE, came_from_answer
from rewardbox_envs.code.judges.stdio import run_program
from rewardbox_envs.code.judges.verdicts import (
    ANSWER_FILE,
    CONTACT,
    VERIFIER_CRASHED,
    AnswerFailed,
    TaskFailed,
    clip,
    describe,
    read_failure,
)

VERIFIER_FILE = "<task>"
_CASES_FILE = "test_cases.json"
_MAX_CASES = 10_000
_IN_PROCESS = "the verifier runs the answer itself: use load_solution, or set shared_process=True"


class VerifierJudge:
    """A verifier may change anything in its process, so each of these judges one answer."""

    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        files.never_import_from_scratch()

    def __call__(self, answer: str, run: Run) -> None:
        tests = sys.modules[TESTS_MODULE] = ModuleType(TESTS_MODULE)
        solution = Solution(answer, self._task, run, vars(tests))
        try:
            returned = self._verify(vars(tests), solution)
            run.record({"verdict": _read_verdict(returned), "failure": solution.remote.failure})
        except TaskFailed as failed:
            run.record({"fault": str(failed)})
        except BaseException as error:
            run.record(solution.blame(error))

    def _verify(self, names: dict[str, Any], solution: "Solution") -> object:
        has_cases = self._task["cases"] is not None
        paths = [os.path.abspath(ANSWER_FILE), os.path.abspath(_CASES_FILE) if has_cases else None]
        names |= {"os": os, "sys": sys, "json": json, **solution.helpers}
        if not self._task["is_script"]:
            exec(self._task["verifier"], names)
            return names["verify"](*paths[: 2 if names["verify"].__code__.co_argcount > 1 else 1])
        sys.argv[:] = ["verifier.py", *filter(None, paths)]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            # What the answer prints is relayed to a redirected stream, and must not reach this one.
            sys.__stdout__ = printed  # type: ignore[misc, assignment]
            try:
                exec(self._task["verifier"], names | {"__name__": "__main__"})
            except SystemExit as exit:
                if came_from_answer(exit) or exit.code not in (None, 0, 1):
                    raise
        objects = [line for line in printed.getvalue().splitlines() if line.strip().startswith("{")]
        if not objects:
            raise ValueError("the verifier printed no JSON object")
        return json.loads(objects[-1])


class Solution:
    """Makes the usual ways of loading or running `solution.py` lead to another process."""

    def __init__(self, answer: str, task: dict[str, Any], run: Run, names: dict[str, Any]) -> None:
        self._answer, self._task, self._run = answer, task, run
        self._touched = False
        self._compiled: set[str] = set()
        self.remote = RemoteAnswer(answer, task, run, names)
        self.helpers = {
            "load_solution": lambda path=None: self._fill(ModuleType(source.MODULE)),
            "run_solution": self._run_as_program,
            "solution_source": self._source,
        }
        vars(sys.modules.setdefault("deepgym_solution", ModuleType("helpers"))).update(self.helpers)
        offered = {ANSWER_FILE: answer.encode(errors="replace"), _CASES_FILE: task["cases"] or b""}
        for name, content in offered.items():
            # The cases' file stays empty, since the answer can read it.
            with open(name, "wb") as file:
                file.write(content if name == ANSWER_FILE else b"")
        files.offer(offered, lambda name: self._touch() if name == ANSWER_FILE else None)
        if task["shared_process"]:
            self._touch()
        else:
            self._divert()

    def blame(self, error: BaseException) -> dict[str, object]:
        """The record for a verifier that raised."""
        remote = self.remote
        if isinstance(error, AnswerFailed) or remote.failure:
            return {"failure": remote.failure or getattr(error, "failure", None)}
        if remote.raised and remote.raised[0] is error:
            return {"failure": remote.raised[1]}
        status, message = describe(error)
        if self._is_a_slip(error) or not (self._touched or remote.contacts):
            return {"fault": VERIFIER_CRASHED + message}
        if isinstance(error, AssertionError):
            return {"failure": ("wrong", "an assertion failed")}
        # Other messages, such as a KeyError's, may quote an expected value.
        shown = isinstance(error, TypeError | AttributeError | ImportError | SyntaxError)
        return {
            "failure": (status, VERIFIER_CRASHED + (message if shown else type(error).__name__))
        }

    def _is_a_slip(self, error: BaseException) -> bool:
        """Whether no answer could have caused this, whatever it returned or left undefined."""
        task = self._task
        if task["shared_process"] or came_from_answer(error):
            return False
        if isinstance(error, NameError):
            return bool(error.name) and not {error.name, "*"} & task["bound"]
        return isinstance(error, ModuleNotFoundError)

    def _source(self, path: object = None, name: object = None) -> str:
        self._touch()
        return self._answer

    def _touch(self) -> None:
        if not self._touched:
            self._touched = True
            self._run.record(CONTACT)

    def _fill(self, module: ModuleType) -> ModuleType:
        def attribute(name: str) -> Any:
            if name == "__all__":  # `import *` must not replace what the verifier relies on
                taken = {*vars(builtins), *sys.stdlib_module_names, *sys._getframe(1).f_globals}
                return [n for n in self.remote.names() if n not in taken and n[:1] != "_"]
            if name.startswith("__"):
                raise AttributeError(name)
            try:
                return self.remote.look_up(name)
            except NameError as error:
                raise AttributeError(str(error)) from None

        vars(module).update(__getattr__=attribute, __dir__=self.remote.names)
        return module

    def _run_as_program(
        self, path: object = None, args: Any = (), *, input: str | bytes = "", **_: object
    ) -> Any:
        self._touch()
        codes = source.compile_answer(self._answer, self._task)
        program = self._run.start_program(run_program, codes, True, [*map(str, args)])
        self.remote.forget_process()
        typed = input if isinstance(input, bytes) else (input or "").encode()
        code, printed, report = program.run(typed, keep_files=True)
        texts = printed.decode(errors="replace"), read_failure(report)[1] if report else ""
        return importlib.import_module("subprocess").CompletedProcess([path, *args], code, *texts)

    def _divert(self) -> None:
        sys.modules[source.MODULE] = self._fill(ModuleType(source.MODULE))
        loader: Any = importlib.import_module("importlib.machinery").SourceFileLoader
        path, execute = os.path.abspath(ANSWER_FILE), loader.exec_module
        loader.exec_module = lambda it, module: (
            self._fill(module) if os.path.abspath(it.path) == path else execute(it, module)
        )
        if self._task["uses_subprocess"]:
            importlib.import_module("subprocess").run = self._as_subprocess  # type: ignore[attr-defined]
        sys.addaudithook(self._refuse_to_run_here)

    def _as_subprocess(self, command: Any, *, check: bool = False, **options: Any) -> Any:
        words = [*map(str, command)] if isinstance(command, list | tuple) else []
        if len(words) < 2 or os.path.basename(words[1]) != ANSWER_FILE:
            raise TaskFailed(
                "a verifier can start no program but `[sys.executable, solution_path]`"
            )
        done = self._run_as_program(words[1], words[2:], input=options.get("input", ""))
        if not any(map(options.get, ("text", "universal_newlines", "encoding"))):
            done.stdout, done.stderr = done.stdout.encode(), done.stderr.encode()
        if check:
            done.check_returncode()
        return done

    def _refuse_to_run_here(self, event: str, args: tuple[Any, ...]) -> None:
        """Parsing the answer is fine. Running it would hand it the judge."""
        if event not in ("compile", "exec"):
            return
        caller = sys._getframe(1).f_code.co_filename
        if caller != VERIFIER_FILE and "runpy" not in caller:
            return
        if event == "exec" and getattr(args[0], "co_filename", None) in self._compiled:
            raise TaskFailed(_IN_PROCESS)
        if event == "compile" and self._answer.strip().encode(errors="replace") in _as_bytes(
            args[0]
        ):
            self._compiled.add(str(args[1]))


def _as_bytes(text: object) -> bytes:
    return text if isinstance(text, bytes) else str(text).encode(errors="replace")


def _read_verdict(returned: Any) -> dict[str, Any]:
    if not isinstance(returned, dict):
        if returned is None or isinstance(returned, str):
            raise TaskFailed(f"a verifier must give a bool, a number or a dict: {returned!r:.40}")
        returned = {"score": returned, "passed": float(returned) >= 0.5}
    cases = list(returned.get("cases") or [])[:_MAX_CASES]
    components = dict(returned.get("reward_components") or {})
    return {
        "score": min(max(_finite(returned.get("score", 0)), 0.0), 1.0),
        "passed": bool(returned.get("passed")),
        "details": clip(str(returned.get("details") or ""), 2000),
        "components": {clip(str(name)): _finite(value) for name, value in components.items()},
        "cases": [_read_case(number, case) for number, case in enumerate(cases)],
    }


def _read_case(number: int, case: dict[str, Any]) -> tuple[str, bool, str]:
    case_id, error = case.get("id") or f"test_{number}", case.get("error") or ""
    return clip(str(case_id)), bool(case["passed"]), clip(str(error))


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise TaskFailed(f"a verifier's score must be finite, not {number}")
    return number
