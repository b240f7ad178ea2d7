"""The loop of the judge's own children: the reference and the runner."""

import pickle
from collections.abc import Callable

import torch

from rewardbox.sandbox.judging import CHANNEL, AnswerFailed, describe
from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.reference.child import Reference
from rewardbox_envs.kernel.runner.child import CpuRunner
from rewardbox_envs.kernel.tracer import fake_cuda


def serve(role: str, pickled: bytes) -> None:
    disclosed, given = pickle.loads(pickled)
    with fake_cuda.torch_describing(disclosed.target):
        answer_requests(lambda: (Reference if role == "reference" else CpuRunner)(*given))


def answer_requests(
    make: Callable[[], object], explain: Callable[[Exception], dict[str, object]] = lambda _: {}
) -> None:
    """Say what keeps the object from being made, if anything, and then call its methods as asked.

    `explain` may change the reply that reports an exception.
    """
    with torch.no_grad():
        try:
            served = make()
        except Exception as error:
            wire.send(CHANNEL, describe(error)[1])
            return
        wire.send(CHANNEL, None)
        while True:
            (method, arguments), memories = wire.receive(CHANNEL)
            try:
                value, memories = wire.pack(getattr(served, method)(*memories, **arguments))
                reply = {"value": value}
            except AnswerFailed as failed:
                reply, memories = {"failure": failed.failure}, []
            except Exception as error:
                reply, memories = {"failure": describe(error)} | explain(error), []
            wire.send(CHANNEL, reply, memories)
