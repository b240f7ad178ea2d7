"""One launch of a kernel: its arguments as addresses and numbers, and its programs in batches."""

import bisect
import functools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.addresses import address_of
from rewardbox_envs.kernel.exchange.replies import Depth, Use
from rewardbox_envs.kernel.runner.simulator import numbers
from rewardbox_envs.kernel.runner.simulator.flows import Flows
from rewardbox_envs.kernel.runner.simulator.footprints import Footprints
from rewardbox_envs.kernel.runner.simulator.ir import Block, Module
from rewardbox_envs.kernel.runner.simulator.lockstep import Lockstep
from rewardbox_envs.kernel.runner.simulator.memory import AddressSpace, Buffer
from rewardbox_envs.kernel.runner.simulator.races import Claims
from rewardbox_envs.kernel.runner.simulator.survey import Survey, samples

_BATCH_ELEMENTS = 1 << 17  # so that a value stays in the processor's cache
# Rough seconds for each batch, and for each element. They only ration work, and decide no verdict.
_PLAIN_COST, _ACCESS_COST = (3e-6, 3e-10), (5e-5, 6e-9)
_SECONDS_FOR_A_PRODUCT = 3e-11
_SPARE_TURNS = 1000


class Argument(NamedTuple):
    """`type` is Triton's name for it, such as `*fp32` or `i32`."""

    name: str
    type: str
    value: Any


class Findings(NamedTuple):
    """What a survey shows of a launch.

    Attributes:
        counts: For each part of the kernel, such as an axis or a loop, how many values it takes.
        seconds: About how long it would take to simulate.
        reach: By a tensor's storage and `reads` or `writes`, a bound on the bytes touched.
        surveys: One for each program that was followed, in order.
    """

    counts: Counter[str]
    seconds: float
    reach: dict[tuple[int, str], float]
    surveys: list[Survey]


class Simulation:
    def __init__(
        self,
        name: str,
        module: Module,
        flows: Flows,
        grid: tuple[int, ...],
        given: list[Argument],
        pointed: Sequence[tuple[int, Any]] = (),
    ) -> None:
        """`pointed` is the memory that it may reach by addresses, each with its stretch."""
        self.name, self.module, self.grid = name, module, grid
        self._buffers: dict[int, Buffer] = {}  # by their storages
        self.arguments = [*map(self._as_array, given)]
        self._stretches = dict(enumerate(self._buffers.values()))
        self._given = [*given, *(Argument("a pointer", "*u8", memory) for _, memory in pointed)]
        self._stretches |= {at: self._buffer_of("a pointer", memory) for at, memory in pointed}
        self.flows = flows.with_any_use_of({*range(len(given), len(self._given))})
        self._batch = 1 if flows.synchronises else _batch_for(module)

    @property
    def reads_what_it_writes(self) -> bool:
        return bool(self.storages(self.flows.read) & self.storages(self.flows.written))

    def uses(self) -> list[tuple[Use, Any]]:
        """Each with its tensor."""
        ways = ("reads", self.flows.read), ("writes", self.flows.written)
        return [
            ((self.name, self._given[place].name, how), self._given[place].value)
            for how, places in ways
            for place in sorted(places)
            if isinstance(self._given[place].value, torch.Tensor)
        ]

    def run(self, footprints: Footprints, on_progress: Callable[[], None]) -> None:
        for use, tensor in self.uses():
            buffer = self._buffers[key := wire.storage_key(tensor)]
            if footprints.is_detailed:
                buffer.maps[use[2]] = footprints.map_for(use, key, len(buffer.content))
            # With a lock or a counter, programs may take turns at an element, and that is no race.
            if use[2] == "writes" and not self.flows.synchronises:
                buffer.claims = Claims(len(buffer.content))
        memory = AddressSpace(self._stretches, is_in_turn=self.flows.synchronises)
        lockstep = Lockstep(self.name, self.module, self.grid, memory)
        count = math.prod(self.grid)
        for start in range(0, count, self._batch):
            lockstep.run(np.arange(start, min(start + self._batch, count)), self.arguments)
            on_progress()
        footprints.products += lockstep.products
        if memory.stray_read:
            name, line = memory.stray_read
            footprints.hint = f"`{self.name}` reads outside `{name}` (line {line})"

    def survey(self, depth: Depth, more_programs: int = 0) -> Findings:
        """A quick one does not check the addresses in loops."""
        count = math.prod(self.grid)
        counts = Counter({f"axis {axis}": size for axis, size in enumerate(self.grid)})
        seconds, reach = 0.0, Counter[tuple[Buffer, str]]()
        if not count:
            return Findings(counts, seconds, {}, [])
        programs = sorted({0, count - 1}) if depth == "quick" else samples(self.grid, more_programs)
        ends = {0, count - 1} if depth == "exhaustive" else set()
        if ends and self.follow(count - 1).is_idle:
            ends |= {self._last_busy(self.grid), self._last_busy([count])}
        surveys = [
            self.follow(program, depth != "quick", _SPARE_TURNS if program in ends else 0)
            for program in sorted({*programs, *ends})
        ]
        for survey in surveys:
            counts, reach = counts | survey.counts, reach | survey.reach
            seconds = max(seconds, self._seconds_for(survey.runs))
        is_bounded = all(survey.is_bounded for survey in surveys)
        bounds = {}
        for (_, _, how), tensor in self.uses():
            key = wire.storage_key(tensor)
            # If the programs that were followed never touch it, others may do anything.
            most = reach[self._buffers[key], how] if is_bounded else 0
            bounds[key, how] = most * count or math.inf
        return Findings(counts, seconds, bounds, surveys)

    def follow(self, program: int, is_thorough: bool = False, spare_turns: int = 0) -> Survey:
        memory = AddressSpace(self._stretches)
        survey = Survey(self.name, self.module, self.grid, memory, is_thorough, spare_turns)
        survey.run(np.array([program]), self.arguments)
        return survey

    def storages(self, places: set[int]) -> set[int]:
        """Those of the tensors among these arguments."""
        values = (self._given[place].value for place in places)
        return {wire.storage_key(value) for value in values if isinstance(value, torch.Tensor)}

    def _last_busy(self, grid: Sequence[int]) -> int:
        """In a grid that is larger than it need be, along any of its axes."""
        program, stride = 0, 1
        for size in grid:
            axis = range(0, size * stride, stride)
            busy = bisect.bisect_left(axis, True, lo=1, key=lambda each: self.follow(each).is_idle)
            program, stride = program + axis[busy - 1], stride * size
        return program

    def _seconds_for(self, runs: Counter[Block]) -> float:
        count = math.prod(self.grid)
        batches = -(-count // self._batch)
        costs = ((times, *_cost_of(block)) for block, times in runs.items())
        return sum(times * (batches * fixed + count * each) for times, fixed, each in costs)

    def _as_array(self, argument: Argument) -> Any:
        name, kind, value = argument
        if value is None:
            return None
        if isinstance(value, torch.Tensor):
            buffer, offset = self._buffer_of(name, value), value.storage_offset() * value.itemsize
            return np.array([address_of([*self._buffers.values()].index(buffer), offset)])
        element = kind.replace("fp", "f").replace("u", "i")
        return numbers.rounded(np.array([value]), element)

    def _buffer_of(self, name: str, tensor: Any) -> Buffer:
        if (key := wire.storage_key(tensor)) not in self._buffers:
            self._buffers[key] = Buffer(name, wire.memory_of(tensor).numpy(), key)
        return self._buffers[key]


@functools.cache
def _batch_for(module: Module) -> int:
    largest = max((made.size for op in module.operations for made in op.made), default=1)
    return max(1, _BATCH_ELEMENTS // largest)


@functools.cache
def _cost_of(block: Block) -> tuple[float, float]:
    """Seconds for a batch, and for each program of it."""
    fixed = each = 0.0
    for operation in block.operations:
        is_access = operation.name in AddressSpace.OPERATIONS
        for_a_batch, for_an_element = _ACCESS_COST if is_access else _PLAIN_COST
        size = max((given.size for given in operation.given), default=1)
        fixed, each = fixed + for_a_batch, each + for_an_element * size
        if operation.name == "tt.dot":
            each += _SECONDS_FOR_A_PRODUCT * operation.made[0].size * operation.given[0].shape[-1]
    return fixed, each
