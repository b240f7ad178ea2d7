"""The loop of the judge's own children: the reference, the runner and the compiler."""

from typing import Any

import torch
from triton.compiler.errors import CompilationError

from rewardbox.sandbox.inside.failures import ANSWER_FILE, Failure, clip, describe
from rewardbox.sandbox.inside.protocol import CHANNEL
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
            except torch.OutOfMemoryError:
                failure = ["memory", "it ran out of GPU memory"]
                shortage = devices.shortage(settings["device_bytes"])
                reply = wire.pack({"failure": failure, "shortage": shortage})
            except Exception as error:
                reply = wire.pack({"failure": list(_explain(error))})
            wire.send(CHANNEL, *reply)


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
