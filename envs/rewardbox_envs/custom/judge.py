"""The judge, which runs confined. The function may run an answer's text, so each gets a child."""

import importlib
import inspect
import json
import math
import numbers
from collections.abc import Callable
from itertools import islice
from types import FunctionType, TracebackType
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Run, clip, describe, unpack
from rewardbox_envs.custom.settings import Request, Settings, Verdict
from rewardbox_envs.python.guard import signed_lines
from rewardbox_envs.python.guard.owners import code_of
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.settings import SEEN, GuardSettings

_INSTRUCTION_BYTES = 2


class CustomJudge:
    def __init__(self, task: bytes) -> None:
        self._settings = task

    def __call__(self, message: str, run: Run) -> None:
        key = signed_lines.new_key()
        child = run.start(call, self._settings, message, key)
        try:
            for report in signed_lines.reports(child, key):
                run.record(signed_lines.guards_note(report) or _as_verdict(report))
        except AnswerFailed as failed:
            run.record(Verdict(None, failed.failure[1]))


def _as_verdict(report: object) -> Verdict:
    match report:
        case [float(score), *_] if math.isfinite(score):
            return Verdict(score)
        case [None, str(failure), str(place), str(lacking), list(span)]:
            return Verdict(None, clip(failure), clip(place), clip(lacking), span[:4])
    return Verdict(None, "its score is not finite")


def call(packed: bytes, message: str, key: bytes) -> None:
    send = signed_lines.writer(key)
    settings: Settings = unpack(packed)
    module, _, name = settings.function.partition(":")
    home = importlib.import_module(module)
    function, request = getattr(home, name), Request(*json.loads(message))
    members = [*vars(home).values(), function]
    own = [member for member in members if getattr(member, "__module__", "") == module]
    vars(home)[SEEN], rewritten = GUARD.seen, dict(settings.rewritten)
    for member in own:
        if isinstance(member, FunctionType):
            member.__code__ = rewritten.get(member.__code__, member.__code__)
    codes = [getattr(member, "__code__", None) for member in own]
    GUARD.protect(codes, GuardSettings(request.prompt, request.is_guarded), send, (module,))
    GUARD.evaluator.case = (request.known_text,)
    for number, text in enumerate(request.texts):
        # The function may change its row.
        row = Request(*json.loads(message)).row if number else request.row
        verdict = _try(function, text, row)
        GUARD.check()
        send(verdict)
    send(None)


def _try(function: Callable[..., Any], text: str, row: dict[str, Any]) -> Verdict:
    try:
        score = function(text, row)
        if hasattr(score, "item"):  # NumPy's bool is no number
            score = score.item()
        if not isinstance(score, numbers.Real):
            raise TypeError(f"it gave {type(score).__name__}, and not a number or a bool")
        return Verdict(float(score))
    except Exception as error:
        trace = _within(function, error.__traceback__)
        place = f"{type(error).__name__}:{trace and trace.tb_lineno}"
        if GUARD.owners.raised_by_answer(error):
            place += ":evaluated"
        return Verdict(None, describe(error)[1], place, _lacking(error), _span(trace))


def _within(function: Callable[..., Any], trace: TracebackType | None) -> TracebackType | None:
    """Where the function itself was, below any decorators."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    trace = trace and trace.tb_next
    while trace and code and code_of(trace.tb_frame) is not code:
        trace = trace.tb_next
    return trace


def _span(trace: TracebackType | None) -> list[int | None]:
    if trace is None:
        return []
    positions = code_of(trace.tb_frame).co_positions()
    return [*next(islice(positions, trace.tb_lasti // _INSTRUCTION_BYTES, None), ())]


def _lacking(error: Exception) -> str:
    if isinstance(error, ImportError):
        return error.name or ""
    return str(error.filename or "") if isinstance(error, OSError) else ""
