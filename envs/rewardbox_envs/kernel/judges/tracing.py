"""Running an answer's Python, to record what it would do.

Nothing here is a defence. Whatever an answer hides from the record is simply not done.
"""

import linecache
import sys
from types import ModuleType
from typing import Any

import torch

from rewardbox.sandbox.judging import ANSWER_FILE, CHANNEL, describe
from rewardbox_envs.kernel.judges import models, operations, pretend, weights, wire
from rewardbox_envs.kernel.judges.launches import Launches
from rewardbox_envs.kernel.judges.plan import MOST_FOLLOWED, LongEnough, Plan, blank_memory


def trace_answer(answer: str, settings: dict[str, Any]) -> None:
    """The answer's side. It builds a model for each size, and reports a plan for each call."""
    with pretend.torch_describing(settings["target"]):
        tracer = _Tracer(answer, settings)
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
    def __init__(self, answer: str, settings: dict[str, Any]) -> None:
        self._answer, self._settings = answer, settings
        self._launches = Launches(settings["tries"])
        self._class: Any = None

    def build(self, init_inputs: Any, is_training: bool, given: Any) -> tuple[Any, list[Any]]:
        """Without `given`, which is the reference's weights, it and its calls are hollow."""
        self._is_hollow = given is None
        self._launches.plan = Plan([], [], is_hollow=True)  # what is launched now does nothing
        with models.surroundings(is_hollow=False):
            self._class = self._class or _load(self._answer, self._settings["entry_point"])
        with models.surroundings(is_hollow=self._is_hollow):
            self._model = models.build(self._class, init_inputs, self._settings["weight_seed"])
            if given is not None:
                weights.adopt(self._model, given)
            if not is_training:
                self._model.eval()
        return {}, []

    def call(self, layout: Any, sizes: list[int]) -> tuple[Any, list[Any]]:
        memories = [blank_memory(size, is_hollow=self._is_hollow) for size in sizes]
        inputs = wire.decode(layout, memories)
        cut_at = MOST_FOLLOWED if self._is_hollow else None
        plan = Plan(memories, weights.of(self._model), is_hollow=self._is_hollow, cut_at=cut_at)
        self._launches.plan = plan
        torch.default_generator.manual_seed(self._settings["weight_seed"])
        try:
            with models.surroundings(is_hollow=self._is_hollow), operations.recording(plan):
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
