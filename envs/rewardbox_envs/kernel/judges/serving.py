"""The loop of the judge's own children: the reference, the runner and the compiler."""

from typing import Any

import torch
from triton.compiler.errors import CompilationError

from rewardbox.sandbox.judging import ANSWER_FILE, CHANNEL, Failure, clip, describe
from rewardbox_envs.kernel.judges import devices, wire
from rewardbox_envs.kernel.judges.reference import Reference
from rewardbox_envs.kernel.judges.runner import Compiler, Runner

_WORKERS = {"reference": Reference, "runner": Runner, "compiler": Compiler}


def serve(role: str, settings: dict[str, Any]) -> None:
    """Say what keeps the worker from starting, if anything, and then answer each request."""
    with torch.no_grad():
        try:
            worker = _WORKERS[role](settings)
        except Exception as error:
            wire.send(CHANNEL, _explain(error)[1])
            return
        wire.send(CHANNEL, None)
        while True:
            (method, arguments), memories = wire.receive(CHANNEL)
            try:
                reply = wire.pack(getattr(worker, method)(memories, **arguments))
            except Exception as error:
                reply = wire.pack(_report(error, settings))
            wire.send(CHANNEL, *reply)


def _report(error: Exception, settings: dict[str, Any]) -> dict[str, Any]:
    # torch has a type for it, but the driver's own refusal comes only as text.
    is_full = isinstance(error, RuntimeError) and "out of memory" in str(error)
    if not (is_full and settings["gpu"]):
        return {"failure": list(_explain(error))}
    failure = ["memory", "it ran out of GPU memory"]
    return {"failure": failure, "shortage": devices.shortage(settings["device_bytes"])}


def _explain(error: BaseException) -> Failure:
    if isinstance(error, CompilationError):
        while isinstance(error, CompilationError) and not error.error_message and error.__cause__:
            error = error.__cause__
        return "error", clip(f"it does not compile: {getattr(error, 'error_message', error)}")
    status, message = describe(error)
    trace, line = error.__traceback__, None
    while trace:
        line = trace.tb_lineno if ANSWER_FILE in trace.tb_frame.f_code.co_filename else line
        trace = trace.tb_next
    return status, message + (f" (line {line})" if line else "")
