"""The judge's child that carries out plans, and surveys and compiles them."""

import functools
import json
import time
from collections.abc import Callable
from typing import Any

import triton

from rewardbox.sandbox.judging import CHANNEL
from rewardbox_envs.kernel.exchange import precision, torch_steps, wire
from rewardbox_envs.kernel.exchange.kernels import Importer
from rewardbox_envs.kernel.exchange.replies import STILL_WORKING, Depth, Ran, Surveyed
from rewardbox_envs.kernel.runner import inspection, launching, surveying
from rewardbox_envs.kernel.runner.estimate import launches
from rewardbox_envs.kernel.runner.estimate.census import Uncountable
from rewardbox_envs.kernel.runner.lowering import Lowerer, first_that_fits, starting_at
from rewardbox_envs.kernel.runner.plan_runs import PlanRun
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

    def computes_from_input(self, plan: Any, counts_rescaling: bool) -> bool:
        return inspection.computes_from_input(self._replay(plan), self._lowerer, counts_rescaling)

    def products(self, plan: Any) -> int:
        self._replay(plan)  # which refuses the operators that are not safe
        return torch_steps.products_in(plan)

    def survey(self, plan: Any, depth: Depth, wanted_products: int) -> Surveyed:
        """`wanted_products` are the reference's at this size."""
        left = wanted_products and wanted_products - torch_steps.products_in(plan)
        return surveying.survey(
            self._replay(plan), self._lowerer, depth, plan["reads_values"], left
        )

    def lowered(self) -> dict[str, str]:
        return self._lowerer.texts

    def _replay(self, plan: Any, *contents: Any) -> Replay:
        return Replay(plan, self._importer_for(json.dumps(plan["kernels"])), *contents)

    def _plan_run(
        self, replay: Replay, inputs: Any, launch: Callable[[Launch], Variant], is_watched: bool
    ) -> PlanRun:
        return PlanRun(replay, inputs, launch, self._disclosed.rescalings if is_watched else None)

    def _checked_simulation(self, variant: Variant) -> Simulation:
        simulation = self._lowerer.simulation_of(variant)
        deed = f"the kernel `{simulation.name}` rounds to"
        if any(getattr(each, "round_f32_to_tf32", False) for each in variant.arguments.values()):
            precision.check({precision.TF32}, self._disclosed.coarse_types, deed)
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

        plan_run = self._plan_run(replay, inputs, launch, looks_for_copies)
        ran = plan_run.ran._replace(
            hint=footprints.hint,
            uses=footprints.uses(),
            bytes_read=replay.bytes_read(footprints.bytes_read),
            products=footprints.products,
        )
        return ran._replace(without_kernels=plan_run.without_kernels() if tries_without else None)

    def estimate(self, plan: Any, configs: int) -> float:
        """Milliseconds, under the best of each launch's first configs. It is 0 if none is known."""
        target, allows_tf32 = self._disclosed.target, self._disclosed.allow_tf32
        seconds = torch_steps.seconds_of(plan, target, allows_tf32=allows_tf32)
        try:
            seconds += launches.seconds_of(self._replay(plan), self._lowerer, target, configs)
        except Uncountable:
            return 0.0
        return 1000 * seconds

    def compile(self, plan: Any) -> None:
        launching.compile_for(self._disclosed.target, self._replay(plan), self._lowerer)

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
