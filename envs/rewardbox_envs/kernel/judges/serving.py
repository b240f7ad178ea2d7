"""The loop of the judge's own children: the reference and the runner."""

from collections.abc import Callable
from typing import Any

import torch

from rewardbox.sandbox.judging import CHANNEL, AnswerFailed, describe
from rewardbox_envs.kernel.judges import devices, pretend, wire
from rewardbox_envs.kernel.judges.reference import Reference
from rewardbox_envs.kernel.judges.runner import Runner

_WORKERS = {"reference": Reference, "runner": Runner}


def serve(role: str, settings: dict[str, Any]) -> None:
    with pretend.torch_describing(settings["target"]):
        answer_requests(lambda: _WORKERS[role](settings), settings)


def answer_requests(make_worker: Callable[[], object], settings: dict[str, Any]) -> None:
    """Say what keeps the worker from starting, if anything, and then answer each request."""
    with torch.no_grad():
        try:
            worker = make_worker()
        except Exception as error:
            wire.send(CHANNEL, describe(error)[1])
            return
        wire.send(CHANNEL, None)
        while True:
            (method, arguments), memories = wire.receive(CHANNEL)
            try:
                reply = wire.pack({"reply": getattr(worker, method)(memories, **arguments)})
            except AnswerFailed as failed:
                reply = wire.pack({"failure": list(failed.failure)})
            except Exception as error:
                reply = wire.pack(_report(error, settings))
            wire.send(CHANNEL, *reply)


def _report(error: Exception, settings: dict[str, Any]) -> dict[str, Any]:
    # torch has a type for it, but the driver's own refusal comes only as text.
    is_full = isinstance(error, RuntimeError) and "out of memory" in str(error)
    if not (is_full and devices.Gpu.is_open):
        return {"failure": list(describe(error))}
    failure = ["memory", "it ran out of GPU memory"]
    return {"failure": failure, "shortage": devices.shortage(settings["answer_bytes"])}
