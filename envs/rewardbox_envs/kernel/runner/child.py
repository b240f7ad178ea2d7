"""The judge's child that carries out plans, and surveys and compiles them."""

import functools
import json
import time
from collections.abc import Callable
from typing import Any

import triton

from rewardbox.sandbox.judging import CHANNEL
from rewardbox_envs.kernel.exchange import precision, wire
from rewardbox_envs.kernel.exchange.kernels import Importer
from rewardbox_envs.kernel.exchange.replies import STILL_WORKING, Ran, Surveyed
from rewardbox_envs.kernel.runner import copy_detection, inspection
from rewardbox_envs.kernel.runner.lowering import Lowerer, first_that_fits, starting_at
from rewardbox_envs.kernel.runner.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.runner.simulator import blocks, numbers
from rewardbox_envs.kernel.runner.simulator.footprints import Footprints
from rewardbox_envs.kernel.runner.simulator.simulation import Simulation
from rewardbox_envs.kernel.settings import Disclosed

REHEARSED = "The autotuner runs `{}` many times: it may need `reset_to_zero` or `restore_value`"
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 0.2


class Runner:
    """Each public method answers one kind of request."""

    def __init__(self, disclosed: Disclosed, lowered: dict[str, str]) -> None:
        self._disclosed = disclosed
        if disclosed.allow_tf32:
            triton.knobs.language.fp32_default = None
        self._lowerer = Lowerer(lowered)
        self._importer_for = functools.cache(lambda text: Importer(json.loads(text)))

    def uses_input(self, plan: Any) -> bool:
        return inspection.uses_input(self._replay(plan), self._lowerer)

    def lowered(self) -> dict[str, str]:
        return self._lowerer.texts

    def _replay(self, plan: Any, *contents: Any) -> Replay:
        return Replay(plan, self._importer_for(json.dumps(plan["kernels"])), *contents)

    def _checked_simulation(self, variant: Variant) -> Simulation:
        simulation = self._lowerer.simulation_of(variant)
        deed = f"the kernel `{simulation.name}` rounds to"
        for operation in simulation.module.operations:
            types = {str(numbers.NARROW_FLOATS.get(made.element)) for made in operation.made}
            if blocks.uses_tf32(operation):
                types.add(precision.TF32)
            precision.check(types, self._disclosed.coarse_types, deed, operation.line)
        return simulation


class CpuRunner(Runner):
    """It runs kernels in the simulator."""

    def __init__(self, disclosed: Disclosed, lowered: dict[str, str]) -> None:
        super().__init__(disclosed, lowered)
        self._last_sign = time.monotonic()

    def run(
        self,
        *memories: wire.Memory,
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
        inputs, replay = [*memories[:input_count]], self._replay(plan, memories[input_count:])
        footprints = Footprints(is_detailed=notes_uses)

        def launch(step: Launch) -> Variant:
            variants = starting_at(config, inspection.distinct(step.variants))
            simulate = functools.partial(self._simulate, step.is_rehearsal, footprints)
            return first_that_fits(variants, simulate)

        plan_run = PlanRun(replay, inputs, launch, looks_for_copies=looks_for_copies)
        ran = plan_run.ran._replace(hint=footprints.hint, uses=footprints.uses())
        return ran._replace(without_kernels=plan_run.without_kernels() if tries_without else None)

    def survey(self, plan: Any, is_thorough: bool) -> Surveyed:
        return inspection.survey(self._replay(plan), self._lowerer, is_thorough)

    def compile(self, plan: Any) -> None:
        inspection.compile_for(self._disclosed.target, self._replay(plan))

    def _simulate(self, is_rehearsal: bool, footprints: Footprints, variant: Variant) -> None:
        simulation = self._checked_simulation(variant)
        if is_rehearsal and not simulation.reads_what_it_writes:
            return
        if is_rehearsal:
            footprints.hint = REHEARSED.format(simulation.name)
        simulation.run(footprints, self._give_a_sign)

    def _give_a_sign(self) -> None:
        if time.monotonic() > self._last_sign + _SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self._last_sign = time.monotonic()
            wire.send(CHANNEL, STILL_WORKING)


class PlanRun:
    """One run of a plan, wherever its buffers are.

    Attributes:
        taken: By a launch's number, the variant that `launch` chose.
    """

    def __init__(
        self,
        replay: Replay,
        inputs: list[Any],
        launch: Callable[[Launch], Variant],
        *,
        looks_for_copies: bool,
    ) -> None:
        self._replay, self._inputs, self._launch = replay, inputs, launch
        self._looks_for_copies, self._computing = looks_for_copies, set[int]()
        self.taken: dict[int, Variant] = {}
        replay.reset(inputs)
        replay.run(self._launch_and_watch)
        self.ran = Ran(
            outputs=replay.outputs(),
            without_kernels=None,
            computes=bool(self._computing),
            changed_an_input=replay.changed_an_input(inputs),
            wrote_out_of_bounds=replay.wrote_out_of_bounds(),
            hint="",
            config=inspection.config_of(replay.launches, self.taken),
            uses=[],
        )

    def without_kernels(self) -> list[Any]:
        """What it gives without those that compute, counting all that torch's operators make."""
        self._replay.reset(self._inputs)
        self._replay.run(self._launch_if_it_copies)
        made = self._replay.made_by_torch()
        is_made_anyway = all(copy_detection.is_one_of(output, made) for output in self.ran.outputs)
        return self.ran.outputs if is_made_anyway else self._replay.outputs()

    def _launch_and_watch(self, step: Launch) -> None:
        before = copy_detection.snapshot(step.variants[0]) if self._looks_for_copies else None
        self.taken[step.number] = self._launch(step)
        if before is None or copy_detection.has_computed(step.variants[0], before):
            self._computing.add(step.number)

    def _launch_if_it_copies(self, step: Launch) -> None:
        if step.number not in self._computing:
            self._launch(step)
