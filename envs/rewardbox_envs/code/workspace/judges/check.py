"""Running a verifier on a copy of a workspace. What it changes there is dropped."""

import csv
import json
import marshal
import os
import subprocess
import sys
from types import ModuleType
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Run, TaskFailed, clip, describe
from rewardbox_envs.code.judges import files
from rewardbox_envs.code.judges.objects import came_from_answer
from rewardbox_envs.code.judges.verifier import last_object, normalise_verdict, run_script
from rewardbox_envs.code.workspace.judges.action import compile_shown, format_traceback, restore
from rewardbox_envs.code.workspace.judges.agent_code import VERIFIER_FILE, AgentCode

_OUTPUT_FILE = ".step_output"
# What a sound verifier raises on files that are missing, empty or wrong.
_UNFINISHED = (ValueError, LookupError, TypeError, AttributeError, ImportError, StopIteration)


class CheckJudge:
    """A verifier may change anything in its process, so each of these runs once."""

    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        files.never_import_from_scratch()

    def __call__(self, request_text: str, run: Run) -> None:
        request = json.loads(request_text)
        restore(request["state"], run)
        output_path = os.path.abspath(_OUTPUT_FILE)
        os.environ.update(request["variables"], STEP_OUTPUT_PATH=output_path)
        sys.argv[:] = ["verifier.py"]
        names = vars(ModuleType("__main__"))
        agent = AgentCode(run, names, self._task["shared_process"])
        files.offer({_OUTPUT_FILE: request["output"].encode(errors="replace")}, agent.note_a_read)
        try:
            printed = run_script(compile_shown(self._task["code"], VERIFIER_FILE), names)
            run.record({"verdict": _read_verdict(printed)})
        except TaskFailed as failed:
            run.record({"fault": str(failed)})
        except BaseException as error:
            run.record(_blame(error, agent))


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


def _blame(error: BaseException, agent: AgentCode) -> dict[str, Any]:
    if isinstance(error, AnswerFailed):
        return {"blame": "agent", "failure": error.failure}
    if came_from_answer(error):
        return {"blame": "agent", "failure": describe(error)}
    # The message may quote an expected value, so only a broken task shows it.
    notes: dict[str, Any] = {
        "failure": ("error", f"the verifier raised {type(error).__name__} on these files")
    }
    notes |= {"traceback": clip(format_traceback(error), 4000)}
    if isinstance(error, AssertionError):
        return notes | {"blame": "unfinished", "failure": ("wrong", "an assertion failed")}
    if isinstance(error, ModuleNotFoundError) and error.name:
        return notes | {"missing_module": error.name.partition(".")[0]}
    is_usual = agent.was_read and isinstance(error, (*_UNFINISHED, csv.Error))
    is_usual |= isinstance(error, subprocess.CalledProcessError)
    return notes | ({"blame": "unfinished"} if is_usual or isinstance(error, OSError) else {})
