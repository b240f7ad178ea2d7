"""The judge's child that carries out plans, and surveys, compiles and times them."""

import functools
import json
from typing import Any

import torch
import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources, PTXASError

from rewardbox_envs.kernel.judges import decoys, devices, inspection, precision
from rewardbox_envs.kernel.judges.kernels import Importer
from rewardbox_envs.kernel.judges.lowering import Lowerer
from rewardbox_envs.kernel.judges.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.judges.reports import Ran, Surveyed
from rewardbox_envs.kernel.judges.simulator.footprints import Footprints
from rewardbox_envs.kernel.judges.timing import Timer

# Like Triton's autotuner, it goes on to the next config after one of these.
_PASSED_OVER = (OutOfResources, CompileTimeAssertionFailure, PTXASError)
_REHEARSED = "The autotuner runs `{}` many times: it may need `reset_to_zero` or `restore_value`"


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
        self,
        memories: list[Any],
        plan: Any,
        input_count: int,
        config: int = 0,
        notes_uses: bool = False,
        tries_without: bool = False,
        looks_for_copies: bool = False,
    ) -> Ran:
        """Run one trial.

        Args:
            memories: The inputs, and then the plan's constants.
            config: Which of each launch's autotune configs to take.
            notes_uses: Note how much of each tensor the kernels touch.
            tries_without: Run it again without the kernels that compute.
            looks_for_copies: Do not take every kernel for one that computes.
        """
        device = self._device
        inputs = [memory.to(device.name) for memory in memories[:input_count]]
        replay = self._replay(plan, memories[input_count:], device.name, device.guard_bytes)
        self._footprints = Footprints(is_detailed=notes_uses)
        taken: dict[int, Variant] = {}
        computing: set[int] = set()

        def launch(step: Launch) -> None:
            before = decoys.snapshot(step.variants[0]) if looks_for_copies else None
            taken[step.number] = self._launch(step, self._timer.chosen.get(step.number, config))
            if before is None or decoys.has_computed(step.variants[0], before):
                computing.add(step.number)

        replay.reset(inputs)
        replay.run(launch)
        device.synchronize()
        ran = Ran(
            outputs=replay.outputs(),
            without_kernels=None,
            computes=bool(computing),
            changed_an_input=replay.changed_an_input(inputs),
            wrote_out_of_bounds=replay.wrote_out_of_bounds(),
            hint=self._footprints.hint,
            config=inspection.config_of(replay.launches, taken),
            uses=self._footprints.uses(),
        )
        if tries_without:
            idle = self._without(computing, replay, inputs, ran.outputs)
            ran = ran._replace(without_kernels=idle)
        if self._settings["timed_runs"]:
            self._timer.add_trial(replay, inputs, taken)
        return ran

    def survey(self, _: list[Any], plan: Any, is_thorough: bool) -> Surveyed:
        return inspection.survey(self._replay(plan), self._lowerer, is_thorough)

    def uses_input(self, _: list[Any], plan: Any) -> bool:
        return inspection.uses_input(self._replay(plan), self._lowerer)

    def compile(self, _: list[Any], plan: Any) -> None:
        inspection.compile_for(self._settings["target"], self._replay(plan))

    def lowered(self, _: list[Any]) -> dict[str, str]:
        return self._lowerer.texts

    def time(self, _: list[Any], trials: list[int]) -> dict[str, Any]:
        return self._timer.time(trials)

    def repeat(self, _: list[Any], count: int) -> None:
        self._timer.repeat(count)

    def _replay(self, plan: Any, *contents: Any) -> Replay:
        return Replay(plan, self._importer_for(json.dumps(plan["kernels"])), *contents)

    def _without(
        self, left_out: set[int], replay: Replay, inputs: list[Any], outputs: list[Any]
    ) -> list[Any]:
        """What the plan gives without some launches, counting all that torch's operators make."""

        def launch(step: Launch) -> None:
            if step.number not in left_out:
                self._launch(step, self._timer.chosen.get(step.number, 0))

        replay.reset(inputs)
        replay.run(launch)
        made = replay.made_by_torch()
        is_made_anyway = all(decoys.is_one_of(output, made) for output in outputs)
        return outputs if is_made_anyway else replay.outputs()

    def _launch(self, step: Launch, config: int) -> Variant:
        is_timed = self._settings["timed_runs"]
        variants = step.variants if is_timed else inspection.distinct(step.variants)
        *earlier, last = (variants[(config + n) % len(variants)] for n in range(len(variants)))
        for variant in earlier:
            try:
                return self._launch_variant(variant, step.is_rehearsal)
            except _PASSED_OVER:
                continue
        return self._launch_variant(last, step.is_rehearsal)

    def _launch_variant(self, variant: Variant, is_rehearsal: bool) -> Variant:
        simulation = self._lowerer.simulation_of(variant)
        precision.check_kernel(simulation, self._settings["coarse_types"])
        if is_rehearsal and not simulation.reads_what_it_writes:
            return variant
        if is_rehearsal:
            self._footprints.hint = _REHEARSED.format(simulation.name)
        self._device.launch(variant, simulation, self._footprints)
        return variant
