"""Running a verifier on a copy of a workspace. What it changes there is dropped."""

import ast
import os
import sys
from types import ModuleType
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Run, describe, unpack
from rewardbox_envs.python.guard import comparisons
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging import files
from rewardbox_envs.python.judging.verdicts import trouble
from rewardbox_envs.python.proxy.objects import came_from_answer, refused_library
from rewardbox_envs.python.verifier.judge import last_object, normalise_verdict, run_script
from rewardbox_envs.workspace.action import compile_shown, format_traceback, restore
from rewardbox_envs.workspace.agent_code import VERIFIER_FILE, AgentCode
from rewardbox_envs.workspace.settings import CheckRequest, CheckSettings

_OUTPUT_FILE = ".step_output"


class CheckJudge:
    """A verifier may change anything in its process, so each of these runs once."""

    def __init__(self, task: bytes) -> None:
        self._settings: CheckSettings = unpack(task)
        files.never_import_from_scratch()

    def __call__(self, packed: bytes, run: Run) -> None:
        request: CheckRequest = unpack(packed)
        restore(request.state, run)
        output_path = os.path.abspath(_OUTPUT_FILE)
        os.environ.update(request.variables, STEP_OUTPUT_PATH=output_path)
        sys.argv[:] = ["verifier.py"]
        names = vars(ModuleType("__main__"))
        try:
            code = compile_shown(self._settings.code, VERIFIER_FILE)
            if self._settings.shared_process:
                statements = comparisons.shown(ast.parse(self._settings.code).body)
                code = compile(ast.Module(statements, []), VERIFIER_FILE, "exec", dont_inherit=True)
            agent = AgentCode(run, names, self._settings.shared_process)
            output = request.output.encode(errors="replace")
            files.offer({_OUTPUT_FILE: output}, agent.note_a_read)
            GUARD.protect([code], self._settings.guard, run.record)
            if self._settings.shared_process:
                GUARD.start(self._settings.imported)
            printed = run_script(code, names)
            GUARD.check()
            run.record({"verdict": _read_verdict(printed)})
        except BaseException as error:
            GUARD.check()
            run.record(*_report(error, self._settings))


def _read_verdict(printed: str) -> dict[str, Any]:
    try:
        score = float(printed.strip().rpartition("\n")[2])
        given: Any = {"score": score, "passed": score >= 1}
    except ValueError:
        try:
            given = last_object(printed)
        except ValueError:
            raise RuntimeError("it printed neither a score nor a JSON object") from None
    verdict = normalise_verdict(given)
    return verdict | {"unclamped": float(given.get("score", verdict["score"]))}


def _report(error: BaseException, settings: CheckSettings) -> list[object]:
    """The records for a verifier that raised."""
    if isinstance(error, AnswerFailed):
        return [{"failure": error.failure}]
    if came_from_answer(error):
        return [{"failure": describe(error)}]
    # The message may quote an expected value, so only a broken task shows it.
    failure = "error", f"the verifier raised {type(error).__name__} on these files"
    if isinstance(error, AssertionError):
        failure = "wrong", "an assertion failed"
    missing = refused_library(error, settings.imported)
    if missing:
        failure = "error", f"the verifier found no `{missing}` in the files or the task's libraries"
    # Any other module that is missing may be a file that the agent was to write.
    is_declared = missing in settings.our_libraries
    return [trouble(format_traceback(error), is_declared=is_declared), {"failure": failure}]
