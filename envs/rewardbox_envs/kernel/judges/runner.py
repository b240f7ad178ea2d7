"""The judge's child that carries out plans, and surveys, compiles and times them."""

import functools
import json
from typing import Any

import numpy as np
import torch
import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources, PTXASError

from rewardbox_envs.kernel.judges import decoys, devices, inspection, precision, wire
from rewardbox_envs.kernel.judges.kernels import Importer
from rewardbox_envs.kernel.judges.lowering import Lowerer
from rewardbox_envs.kernel.judges.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.judges.timing import Timer

# Like Triton's autotuner, it goes on to the next config after one of these.
_PASSED_OVER = (OutOfResources, CompileTimeAssertionFailure, PTXASError)


class Runner:
    """Each public method answers one kind of request."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._device = settings, devices.open_device(settings)
        self._device.prepare_to_launch()
        if settings["allow_tf32"]:
            triton.knobs.language.fp32_default = None
            torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
        self._lowerer = Lowerer(settings["lowered"])
        self._importer_for = functools.cache(lambda text: Importer(json.loads(text)))
        self._timer = Timer(self._device, settings["timed_runs"])

    def run(
        self, memories: list[Any], plan: Any, input_count: int, turn: int, tries_without: bool
    ) -> dict[str, Any]:
        """Run one trial, with each launch's config of that turn.

        With `tries_without`, run it again without the kernels that compute.
        """
        device = self._device
        inputs = [memory.to(device.name) for memory in memories[:input_count]]
        replay = self._replay(plan, memories[input_count:], device.name, device.guard_bytes)
        keys = [*map(wire.storage_key, replay.buffers_of("input"))]
        sized = [*zip(keys, inputs, strict=True)]
        device.stray_read, self._was_rehearsed = "", False
        device.was_read = {key: np.zeros(-(-len(m) // 8) * 8, np.uint8) for key, m in sized}
        taken: dict[int, Variant] = {}
        computing: set[int] = set()
        may_only_copy = tries_without and any("operator" in step for step in plan["steps"])

        def launch(step: Launch) -> None:
            before = decoys.snapshot(step.variants[0]) if may_only_copy else None
            taken[step.number] = self._launch(step, self._timer.chosen.get(step.number, turn))
            if before is None or decoys.has_computed(step.variants[0], before):
                computing.add(step.number)

        replay.reset(inputs)
        replay.run(launch)
        device.synchronize()
        reply = {
            "outputs": replay.outputs(),
            "changed_an_input": replay.changed_an_input(inputs),
            "out_of_bounds": replay.wrote_out_of_bounds(),
            "stray_read": device.stray_read,
            "config": inspection.config_of(replay.launches, taken),
            "was_rehearsed": self._was_rehearsed,
            "reads_all": [bool(device.was_read[key][: len(m)].all()) for key, m in sized],
        }
        device.was_read = {}
        if tries_without:
            replay.reset(inputs)
            replay.run(lambda step: step.number in computing or self._launch(step, turn))
            reply["without_kernels"] = replay.outputs()
        if self._settings["timed_runs"]:
            self._timer.add_trial(replay, inputs, taken)
        return reply

    def survey(self, _: list[Any], plan: Any, is_thorough: bool) -> dict[str, Any]:
        return inspection.survey(self._replay(plan), self._lowerer, is_thorough)

    def compile(self, _: list[Any], plan: Any) -> dict[str, Any]:
        replay = self._replay(plan)
        uses_input = inspection.uses_input(replay, self._lowerer)
        inspection.compile_for(self._settings["target"], replay)
        return {"uses_input": uses_input}

    def lowered(self, _: list[Any]) -> dict[str, Any]:
        return {"texts": self._lowerer.texts}

    def time(self, _: list[Any], trials: list[int]) -> dict[str, Any]:
        return self._timer.time(trials)

    def repeat(self, _: list[Any], count: int) -> dict[str, Any]:
        self._timer.repeat(count)
        return {}

    def _replay(self, plan: Any, *contents: Any) -> Replay:
        return Replay(plan, self._importer_for(json.dumps(plan["kernels"])), *contents)

    def _launch(self, step: Launch, turn: int) -> Variant:
        is_timed = self._settings["timed_runs"]
        variants = step.variants if is_timed else inspection.distinct(step.variants)
        *earlier, last = (variants[(turn + n) % len(variants)] for n in range(len(variants)))
        for variant in earlier:
            try:
                return self._launch_variant(variant, step.is_rehearsal)
            except _PASSED_OVER:
                continue
        return self._launch_variant(last, step.is_rehearsal)

    def _launch_variant(self, variant: Variant, is_rehearsal: bool) -> Variant:
        lowered = self._lowerer.launch_for(variant)
        precision.check_kernel(lowered, self._settings["coarse_types"])
        if not is_rehearsal or lowered.reads_what_it_writes:
            self._was_rehearsed |= is_rehearsal
            self._device.launch(variant, lowered)
        return variant
