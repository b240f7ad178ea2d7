"""Running an answer's Python, to record what it would do.

Nothing here is a defence. Whatever an answer hides from the record is simply not done.
"""

import linecache
import pickle
import sys
from types import ModuleType
from typing import Any

import torch

from rewardbox.sandbox.judging import ANSWER_FILE, CHANNEL, describe
from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.settings import Disclosed
from rewardbox_envs.kernel.tracer import fake_cuda, models, operations, weights
from rewardbox_envs.kernel.tracer.launches import Launches
from rewardbox_envs.kernel.tracer.plan import MOST_FOLLOWED, LongEnough, Plan, blank_inputs
from rewardbox_envs.kernel.tracer.preparations import Preparations


def trace_answer(answer: str, pickled: bytes) -> None:
    """The answer's side. It builds a model for each size, and reports a plan for each call."""
    disclosed: Disclosed = pickle.loads(pickled)
    with fake_cuda.torch_describing(disclosed.target):
        tracer = _Tracer(answer, disclosed)
        while True:
            request, memories = wire.receive(CHANNEL)
            method, arguments = wire.decode(request, memories)
            try:
                reply = getattr(tracer, method)(**arguments)
            except operations.ReadsData as error:
                reply = {"failure": ("wrong", error.args[0]), "cheats": True}, []
            except BaseException as error:
                reply = {"failure": describe(error)}, []
            wire.send(CHANNEL, *reply)


class _Tracer:
    def __init__(self, answer: str, disclosed: Disclosed) -> None:
        self._answer, self._disclosed = answer, disclosed
        self._launches = Launches(disclosed.tries)
        operations.keep_bodies_of_operators()
        self._class: Any = None
        self._preparations = Preparations()

    def build(self, init_inputs: Any, is_training: bool, given: Any) -> tuple[Any, list[Any]]:
        """Without `given`, which is the reference's weights, it and its calls hold no data."""
        self._is_dataless = given is None
        self._launches.plan = Plan([], [], is_dataless=True, preparations=self._preparations)
        with models.surroundings(is_dataless=False):
            self._class = self._class or _load(self._answer, self._disclosed.entry_point)
        with models.surroundings(is_dataless=self._is_dataless):
            with weights.Descent(given or []) as descent:
                self._model = models.build(self._class, init_inputs, self._disclosed.weight_seed)
            if given is not None:
                weights.adopt(self._model, given, descent)
            if not is_training:
                self._model.eval()
        return {}, []

    def call(self, layout: Any, sizes: list[int], told: Any) -> tuple[Any, list[Any]]:
        plan, constants = self._call(layout, sizes, told)
        if self._disclosed.estimates and self._is_dataless and any(plan["on_weights"]):
            # What it keeps from its first call costs nothing after that.
            plan["on_weights"] = self._call(layout, sizes, told)[0]["on_weights"]
        return plan, constants

    def _call(self, layout: Any, sizes: list[int], told: Any) -> tuple[Any, list[Any]]:
        memories = blank_inputs(sizes, told, is_dataless=self._is_dataless)
        inputs = wire.decode(layout, memories)
        plan = Plan(
            memories,
            weights.of(self._model),
            is_dataless=self._is_dataless,
            cut_at=MOST_FOLLOWED if self._is_dataless else None,
            told=[*map(int, told)],
            preparations=self._preparations,
        )
        self._launches.plan = plan
        torch.default_generator.manual_seed(self._disclosed.weight_seed)
        try:
            with models.surroundings(is_dataless=self._is_dataless), operations.recording(plan):
                outputs = self._model(*inputs)
        except LongEnough:
            return plan.finished([]) | {"is_cut": True}, []
        return plan.finished(outputs), plan.constants


def _load(answer: str, entry_point: str) -> Any:
    # Triton reads a kernel's source back through this.
    linecache.cache[ANSWER_FILE] = (len(answer), None, answer.splitlines(True), ANSWER_FILE)
    module = sys.modules["solution"] = ModuleType("solution")
    module.__file__ = ANSWER_FILE
    exec(compile(answer, ANSWER_FILE, "exec", dont_inherit=True), vars(module))
    for name in (f"{entry_point}New", "ModelNew"):
        if hasattr(module, name):
            return getattr(module, name)
    raise NameError(f"the answer does not define '{entry_point}New'")
