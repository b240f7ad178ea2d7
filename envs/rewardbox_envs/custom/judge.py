"""The judge, which runs confined. The function may run an answer's text, so each gets a child."""

import importlib
import json
import math
import numbers

from rewardbox.sandbox.judging import CHANNEL, Run, clip, describe, write_all
from rewardbox_envs.custom.settings import Arguments, Verdict

_REPORT_BYTES = 4096


class CustomJudge:
    def __init__(self, task: bytes) -> None:
        self._function = task.decode()

    def __call__(self, message: str, run: Run) -> None:
        exit_code, sent = run.start(call, self._function, message).finish(limit=_REPORT_BYTES)
        said = sent.decode(errors="replace")
        try:
            score = math.nan if exit_code else float(said)
        except ValueError:
            score = math.nan
        failure = clip(said) or "its process died"
        run.record(Verdict(score, "") if math.isfinite(score) else Verdict(None, failure))


def call(function: str, message: str) -> None:
    module, _, name = function.partition(":")
    arguments = Arguments(*json.loads(message))
    try:
        verdict = getattr(importlib.import_module(module), name)(*arguments)
        if hasattr(verdict, "item"):  # NumPy's bool is no number
            verdict = verdict.item()
        if not isinstance(verdict, numbers.Real):
            raise TypeError(f"{name} gave {type(verdict).__name__}, and not a number or a bool")
    except Exception as error:
        write_all(CHANNEL, describe(error)[1].encode(errors="replace"))
        raise
    write_all(CHANNEL, repr(float(verdict)).encode())
