"""Following a whole plan without data: what it would touch, and what it would do."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.replies import Depth, Part, Surveyed, Use
from rewardbox_envs.kernel.runner import inspection, traits
from rewardbox_envs.kernel.runner.estimate import census
from rewardbox_envs.kernel.runner.lowering import Lowerer
from rewardbox_envs.kernel.runner.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.runner.simulator.simulation import Findings, Simulation

_SEVERAL = 3
_FOLLOWED_AT_EACH_END = 6  # of a kernel's launches
# In an exhaustive survey. A persistent kernel has a program for each processor.
_MORE_OF_THE_FIRST_CONFIG, _MORE_OF_OTHERS = 160, 8


def survey(
    replay: Replay, lowerer: Lowerer, depth: Depth, reads_values: bool, wanted_products: int
) -> Surveyed:
    """Unless it is quick, it fails if an address lies outside its tensor.

    `wanted_products` are those of the reference that the plan does not leave to torch.
    """
    walk = _Walk(replay, lowerer, depth, not reads_values, wanted_products)
    for step in replay.steps:
        if not isinstance(step, Launch):
            walk.steps.add_torch_step(step)
        elif not step.is_rehearsal:
            walk.add_launch(step)
    return walk.result()


class _Walk:
    def __init__(
        self,
        replay: Replay,
        lowerer: Lowerer,
        depth: Depth,
        with_numbers: bool,
        wanted_products: int,
    ) -> None:
        self._replay, self._lowerer, self._depth = replay, lowerer, depth
        self._with_numbers, self._wanted_products, self._products = (
            with_numbers,
            wanted_products,
            0.0,
        )
        self.steps = traits.OfSteps(replay, with_numbers=with_numbers)
        self._kernels = traits.Traits.none()
        self._parts, self._seconds = set[Part](), 0.0
        self._reach: dict[tuple[int, str], float] = defaultdict(float)
        self._uses: list[tuple[Use, Any, str]] = []
        self._launches_of = Counter(launch.variants[0].kernel for launch in replay.launches)
        self._met: Counter[Any] = Counter()
        # An answer's own buffers may be larger than what it puts in them.
        self._exact_buffers = wire.storages_in(
            [replay.buffers_of("input"), replay.buffers_of("constant"), replay.results]
        )

    def add_launch(self, launch: Launch) -> None:
        configs = inspection.runnable(launch, self._lowerer)
        taken, kernel = [next(configs)], launch.variants[0].kernel
        self.steps.add_launch(first := taken[0][1])
        before, count = self._met[kernel], self._launches_of[kernel]
        self._met[kernel] += 1
        if _FOLLOWED_AT_EACH_END <= before < count - _FOLLOWED_AT_EACH_END:
            for (_, _, how), tensor in first.uses():
                self._reach[wire.storage_key(tensor), how] = math.inf
            return
        taken += configs if self._depth != "quick" else ()
        more = itertools.chain([_MORE_OF_THE_FIRST_CONFIG], itertools.repeat(_MORE_OF_OTHERS))
        found = [
            simulation.survey(self._depth, next(more) if self._depth == "exhaustive" else 0)
            for _, simulation in taken
        ]
        for part, values in found[0].counts.items():
            self._parts.update((first.name, part, n) for n in range(min(values, _SEVERAL)))
        times = max(1, count / (2 * _FOLLOWED_AT_EACH_END))
        self._seconds += times * found[0].seconds
        if self._wanted_products > 0:
            self._products += times * min(census.products_of(config) for _, config in taken)
        for use, tensor in first.uses():
            key = wire.storage_key(tensor), use[2]
            bounds = [each.reach.get(key, 0) for each in found]
            self._reach[key] += min(bounds)
            weakest = taken[bounds.index(min(bounds))][0]
            config = inspection.config_of([launch], {launch.number: weakest})
            self._uses.append((use, tensor, f"{weakest.grid}" + (config and f" under {config}")))
        self._add_traits(taken, found)

    def result(self) -> Surveyed:
        launches, steps = self._replay.launches, self.steps.traits(self._replay.results)
        if self._wanted_products > 0:
            steps.add_share_of_products(self._products / self._wanted_products)
        return Surveyed(
            parts=sorted(self._parts),
            seconds=self._seconds,
            configs=max((len(inspection.distinct(each.variants)) for each in launches), default=1),
            shortfalls=[*self._shortfalls()],
            bytes_read=self._replay.bytes_read(lambda key: self._reach[key, "reads"]),
            deeds=sorted(steps.deeds | self._kernels.deeds),
            habits=sorted(steps.habits | self._kernels.habits),
            sized=sorted(steps.sized | self._kernels.sized),
            products=self._products if self._wanted_products > 0 else math.inf,
        )

    def _add_traits(self, taken: list[tuple[Variant, Simulation]], results: list[Findings]) -> None:
        configs, found = [], []
        for (variant, simulation), result in zip(taken, results, strict=True):
            configs.append(traits.OfKernel(simulation, result.surveys))
            found.append(configs[-1].traits(variant.arguments, with_numbers=self._with_numbers))
        self._kernels.sized.update(*(each.sized for each in found))
        self._kernels.deeds.update(*(each.deeds for each in found))
        self._kernels.habits.update(set.intersection(*(each.habits for each in found)))
        self._kernels.habits.update(configs[0].ends(self._exact_buffers))

    def _shortfalls(self) -> Iterator[tuple[Use, str]]:
        for use, tensor, grid in self._uses:
            (kernel, name, how), width = use, tensor.element_size()
            most = self._reach[wire.storage_key(tensor), how]
            if most < (size := tensor.untyped_storage().nbytes()):
                amount = f"{int(most) // width:,} of the {size // width:,} elements of `{name}`"
                cause = f"its masks, its loops or its grid {grid} are too short"
                yield use, f"`{kernel}` {how} at most {amount}: {cause}"
