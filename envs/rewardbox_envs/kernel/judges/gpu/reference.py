"""The judge's child that draws a task's inputs, and then runs and times its reference on a GPU."""

import contextlib
import importlib
from typing import Any

import torch

from rewardbox_envs.kernel.judges import devices, drawing, precision, pretend, reference, wire
from rewardbox_envs.kernel.judges.gpu.shared_tensors import Packed, Room
from rewardbox_envs.kernel.judges.sizing import Outline
from rewardbox_envs.kernel.judges.trials import Size, Trial

_USUAL_WIDTH = 4  # bytes of an expected value
_MOST_BYTES_HELD_WHILE_WAITING = 2 << 30

Draws = dict[tuple[int, int], Trial | Exception]  # by a trial's number and its spread


class NotDrawn(BaseException):
    """The reference needs inputs of another spread. No fallback hides it."""


class Reference:
    """The methods before `open` use only the host, and those after it use the GPU."""

    def __init__(self, task: dict[str, Any], room: int) -> None:
        self._task, self._room = task, Room(room)

    def prepare(self, _: list[Any], draws_spares: bool, is_timed: bool) -> None:
        """Build the model, and draw each trial's usual inputs or else all that it may need."""
        task, self._is_timed = self._task, is_timed
        if is_timed and task["baseline"] == "compile":
            importlib.import_module("torch._inductor.compile_fx")  # which takes seconds
            torch._inductor.config.compile_threads = 1  # or it would start another interpreter
        with pretend.torch_describing(task["target"]):
            self._outline: Outline | None = None
            with contextlib.suppress(Exception):  # it needs its data
                self._outline = reference.outline_of(task, ())
            get_inputs, self._model, described = reference.built(task, None)
            self._described = self._room.share(described)
            self._draws: Draws = {}
            for number in range(task["trials"]):
                for spread in drawing.spreads_for(number)[: None if draws_spares else 1]:
                    try:
                        drawn = drawing.inputs_of(get_inputs, task, number, spread)
                        self._draws[number, spread] = Trial(*self._room.share(drawn))
                    except Exception as error:
                        self._draws[number, spread] = error
        if self._outline:
            expected_bytes = task["trials"] * self._outline.output_elements * _USUAL_WIDTH
            self._room.prepare(min(expected_bytes, _MOST_BYTES_HELD_WHILE_WAITING))

    def open(self, _: list[Any], uuid: str) -> None:
        self._gpu = devices.Gpu(uuid)

    def run(self, _: list[Any]) -> Packed | None:
        """What the CPU's `start` gives, in the room. It is `None` if it needs the spare inputs."""
        task, gpu = self._task, self._gpu
        devices.set_tf32(is_allowed=False)
        drawer = _Drawer(_moved(self._model, gpu.name), task, self._draws, gpu)
        try:
            trials = drawer.trials(task["trials"])
        except NotDrawn:
            return None
        work = self._outline and self._outline.size.work
        size = Size(None, self._described, reference.calls_of(trials), work, trials)
        used = precision.types_in(size.calls) | (self._outline.types if self._outline else set())
        reply = {
            "sizes": [size._replace(trials=[*map(drawer.with_inputs_on_host, trials)])],
            "coarse_types": precision.coarse_types(drawer.tolerance, used, task["allow_tf32"]),
            "is_heavy": False,
            "target": gpu.describe() | {"name": task["gpu"]},
            "baseline": drawer.latency(trials) if self._is_timed else None,
        }
        return self._room.pack(reply)


class _Drawer(drawing.Drawer):
    """Its trials are on the GPU. Their inputs were drawn beforehand."""

    def __init__(self, model: Any, task: dict[str, Any], draws: Draws, gpu: devices.Gpu) -> None:
        super().__init__(model, task, self._upload)
        self._draws, self._gpu = draws, gpu
        self._on_host: dict[int, list[wire.Memory]] = {}  # by the id of each list of uploaded ones
        self._uploaded: dict[tuple[int, int], list[wire.Memory]] = {}

    def with_inputs_on_host(self, trial: Trial) -> Trial:
        return trial._replace(memories=self._on_host[id(trial.memories)])

    def latency(self, trials: list[Trial]) -> float:
        model, inputs = self._model, list[Any]()
        devices.set_tf32(is_allowed=self._task["allow_tf32"])
        if self._task["baseline"] == "compile":
            model = torch.compile(model)

        def prepare(number: int) -> None:
            inputs[:] = self._inputs(trials[number % len(trials)])

        return self._gpu.latency(prepare, lambda: model(*inputs), self._task["timed_runs"])

    def _upload(self, number: int, spread: int) -> Trial:
        drawn = self._draws.get((number, spread))
        if not isinstance(drawn, Trial):
            raise drawn or NotDrawn
        if (number, spread) not in self._uploaded:
            memories = [memory.to(self._gpu.name) for memory in drawn.memories]
            self._uploaded[number, spread], self._on_host[id(memories)] = memories, drawn.memories
        return drawn._replace(memories=self._uploaded[number, spread])

    def _forward(self, model: Any, inputs: list[Any]) -> Any:
        return model(*inputs)


def _moved(model: Any, device: str) -> Any:
    """With the plain attributes that it meant to make on a GPU, which `to` leaves behind."""
    for module in model.modules():
        for name, value in list(vars(module).items()):
            if isinstance(value, torch.Tensor) and not pretend.is_on_host(value):
                setattr(module, name, value.to(device))
    return model.to(device)
