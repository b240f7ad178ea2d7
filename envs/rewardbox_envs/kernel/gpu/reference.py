"""The judge's child that draws a task's inputs, and then runs and times its reference on a GPU."""

import contextlib
import importlib
from typing import Any

import torch

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.replies import Drawn
from rewardbox_envs.kernel.exchange.trials import Size, Trial
from rewardbox_envs.kernel.gpu import device
from rewardbox_envs.kernel.gpu.shared_tensors import Packed, Room
from rewardbox_envs.kernel.reference import drawing
from rewardbox_envs.kernel.reference.child import built, calls_of, outline_of
from rewardbox_envs.kernel.reference.sizing import Outline
from rewardbox_envs.kernel.settings import Settings
from rewardbox_envs.kernel.tracer import fake_cuda

_USUAL_WIDTH = 4  # bytes of an expected value
_MOST_BYTES_HELD_WHILE_WAITING = 2 << 30

Draws = dict[tuple[int, int], Trial | Exception]  # by a trial's number and its spread


class NotDrawn(BaseException):
    """The reference needs inputs of another spread. No fallback hides it."""


class GpuReference:
    """The methods before `open` use only the host, and those after it use the GPU."""

    def __init__(self, settings: Settings, room: int) -> None:
        self._settings, self._room = settings, Room(room)

    def prepare(self, draws_spares: bool, is_timed: bool) -> None:
        """Build the model, and draw each trial's usual inputs or else all that it may need."""
        settings, self._is_timed = self._settings, is_timed
        if is_timed and settings.baseline == "compile":
            importlib.import_module("torch._inductor.compile_fx")  # which takes seconds
            torch._inductor.config.compile_threads = 1  # or it would start another interpreter
        with fake_cuda.torch_describing(settings.disclosed.target):
            self._outline: Outline | None = None
            with contextlib.suppress(Exception):  # it needs its data
                self._outline = outline_of(settings, ())
            get_inputs, self._model, described = built(settings, None)
            self._described = self._room.share(described)
            self._draws: Draws = {}
            for number in range(settings.trials):
                for spread in drawing.spreads_for(number)[: None if draws_spares else 1]:
                    try:
                        drawn = drawing.inputs_of(get_inputs, settings, number, spread)
                        self._draws[number, spread] = self._room.share(drawn)
                    except Exception as error:
                        self._draws[number, spread] = error
        if self._outline:
            expected_bytes = settings.trials * self._outline.output_elements * _USUAL_WIDTH
            self._room.prepare(min(expected_bytes, _MOST_BYTES_HELD_WHILE_WAITING))

    def open(self, uuid: str) -> None:
        self._gpu = device.Device(uuid)

    def run(self) -> Packed | None:
        """A `Drawn` in the room, or `None` if it needs the spare inputs."""
        settings, gpu = self._settings, self._gpu
        device.set_tf32(is_allowed=False)
        drawer = _Drawer(_moved(self._model, gpu.name), settings, self._draws, gpu)
        try:
            trials = drawer.trials(settings.trials)
        except NotDrawn:
            return None
        work = self._outline and self._outline.size.work
        size = Size(None, self._described, calls_of(trials), work, trials)
        on_host = size._replace(trials=[*map(drawer.with_inputs_on_host, trials)])
        coarse, target = drawer.coarse_types(size, self._outline), gpu.describe(settings.gpu_name)
        baseline = drawer.latency(trials) if self._is_timed else 0.0
        learnt = drawer.rescalings(trials[0]), drawer.needed_bytes(trials[0])
        return self._room.pack(Drawn([on_host], coarse, target, *learnt, baseline=baseline))


class _Drawer(drawing.Drawer):
    """Its trials are on the GPU. Their inputs were drawn beforehand."""

    def __init__(self, model: Any, settings: Settings, draws: Draws, gpu: device.Device) -> None:
        super().__init__(model, settings, self._upload)
        self._draws, self._gpu = draws, gpu
        self._on_host: dict[int, list[wire.Memory]] = {}  # by the id of each list of uploaded ones
        self._uploaded: dict[tuple[int, int], list[wire.Memory]] = {}

    def with_inputs_on_host(self, trial: Trial) -> Trial:
        return trial._replace(memories=self._on_host[id(trial.memories)])

    def latency(self, trials: list[Trial]) -> float:
        model, inputs = self._model, list[Any]()
        device.set_tf32(is_allowed=self._settings.disclosed.allow_tf32)
        if self._settings.baseline == "compile":
            model = torch.compile(model)

        def prepare(number: int) -> None:
            inputs[:] = self._inputs(trials[number % len(trials)])

        return self._gpu.latency(prepare, lambda: model(*inputs), device.TIMED_RUNS)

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
            if isinstance(value, torch.Tensor) and not fake_cuda.is_on_host(value):
                setattr(module, name, value.to(device))
    return model.to(device)
