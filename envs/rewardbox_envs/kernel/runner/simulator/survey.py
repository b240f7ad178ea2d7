"""Following a few programs of a launch without its data, and without most turns of its loops.

Whatever depends on data is `None`. That leaves the addresses, and how often each part would run.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from rewardbox_envs.kernel.runner.simulator.counters import Course
from rewardbox_envs.kernel.runner.simulator.flows import WRITES
from rewardbox_envs.kernel.runner.simulator.ir import Block, Module, Operation
from rewardbox_envs.kernel.runner.simulator.lockstep import Frame, Lockstep, Test, Turn, Values, Way
from rewardbox_envs.kernel.runner.simulator.memory import AddressSpace, Buffer, Fault, mask_of
from rewardbox_envs.kernel.runner.simulator.numbers import Array, stored_as

CONTROL = ("scf.if", "scf.for", "scf.while", "tt.call")

_DIVISIONS = ("arith.divsi", "arith.remsi", "arith.divui", "arith.remui")
_FULLER_ELSEWHERE = 1.5  # a mask may let this many times more through in other programs and turns
_DESCRIPTOR_ALIGNMENT = 16
_SHORT_LOOP = 128  # turns


class Access(NamedTuple):
    """One turn of a load, a store or an atomic. `places` are -1 in the lanes that are masked."""

    buffer: Buffer
    places: Array
    lanes: int


class Survey(Lockstep):
    """Surveys one program.

    Attributes:
        runs: How often each block runs.
        counts: By a part of the kernel, such as a loop's line, how many values its counter takes.
        reach: For each buffer and way of access, a bound on the bytes that the program touches.
        fullest: For each access to memory, the turn with the most lanes.
        at_an_end: The accesses that touch an end of a buffer, each with `first` or `last`.
        on_data: The other operations that meet data, with their operands in each turn.
    """

    def __init__(
        self,
        name: str,
        module: Module,
        grid: tuple[int, ...],
        memory: AddressSpace,
        is_thorough: bool,
        spare_turns: int = 0,
    ) -> None:
        """It takes the middle turns of short loops too, up to `spare_turns` of them."""
        super().__init__(name, module, grid, memory)
        self._is_thorough, self._spare_turns = is_thorough, spare_turns
        self._repeats = 1
        self._is_certain = True
        self.runs: Counter[Block] = Counter()
        self.counts: Counter[str] = Counter()
        self.reach: Counter[tuple[Buffer, str]] = Counter()
        self.is_bounded = True
        self.fullest: dict[Operation, Access] = {}
        self.at_an_end: set[tuple[Operation, Buffer, str]] = set()
        self.on_data: dict[Operation, list[Values]] = defaultdict(list)

    @property
    def is_idle(self) -> bool:
        return self.is_bounded and not any(access.name in WRITES for access in self.fullest)

    def _block(self, frame: Frame, block: Block, given: Values) -> Values:
        self.runs[block] += self._repeats
        return super()._block(frame, block, given)

    def _evaluate(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        if operation.name in self._memory.OPERATIONS:
            self._touch(operation, operands[0], mask_of(operation, operands))
        elif operation.name == "tt.make_tensor_descriptor":
            _check_descriptor(operation, operands)
        elif operation.name in CONTROL or not any(value is None for value in operands):
            results = super()._evaluate(frame, operation, operands)
            if operation.name in _DIVISIONS and not operation.made[0].shape:
                # That is how a program finds its tile in a grid of fewer axes.
                self._count(f"{operation.name} {operation.line}", int(results[0][0]) + 1)
            return results
        else:
            self.on_data[operation].append(operands)
        return [None] * len(operation.results)

    def _touch(self, operation: Operation, addresses: Array, mask: Array) -> None:
        if addresses is None:
            self.is_bounded = False
            return
        self._count(f"access {operation.line}", 1)
        try:
            lanes = np.ones(1, bool) if mask is None else mask
            for buffer, index, active in self._memory.locate(operation, addresses, lanes):
                if active.any():
                    self._note(operation, buffer, np.where(active, index, -1))
        except Fault:
            if mask is not None and self._is_certain:
                raise
            self.is_bounded = False

    def _note(self, operation: Operation, buffer: Buffer, places: Array) -> None:
        block, width = operation.given[0].size, stored_as(operation.given[0].element).itemsize
        lanes = np.count_nonzero(places >= 0) * block // places.size
        if operation not in self.fullest or lanes > self.fullest[operation].lanes:
            self.fullest[operation] = Access(buffer, places, lanes)
        if (places.max() + 2) * width > len(buffer.content):
            self.at_an_end.add((operation, buffer, "last"))
        if not places.all():
            self.at_an_end.add((operation, buffer, "first"))
        most = min(block, math.ceil(_FULLER_ELSEWHERE * self.fullest[operation].lanes))
        how = "reads" if operation.name == "tt.load" else "writes"
        self.reach[buffer, how] += most * width

    def _count(self, part: str, count: int) -> None:
        self.counts[part] = max(self.counts[part], count)

    def _branch(self, frame: Frame, test: Array, if_true: Way, if_false: Way) -> Values:
        if test is not None:
            return super()._branch(frame, test, if_true, if_false)
        with self._repeated(1, is_certain=False):
            if_false(frame)
            return [None] * len(if_true(frame))

    def _loop(
        self, frame: Frame, loop: Operation, carried: Values, test: Test, turn: Turn
    ) -> Values:
        goes_on, given = test(frame, carried)
        if goes_on is not None and not goes_on[0]:
            return given
        with self._repeated(0, is_certain=goes_on is not None) as in_the_first:
            course = Course(frame, loop, test, carried, turn(frame, given))
            turns = course.turns()
        if turns is None:
            self.is_bounded = False
            with self._repeated(1, is_certain=False):
                turn(frame, given)
            return [None] * len(given)
        self._count(f"loop {loop.line}", int(turns[0]))
        for middle in range(1, int(turns[0]) - 1) if turns[0] <= _SHORT_LOOP else ():
            if self._spare_turns:  # a window's middle may be the only part of it that is inside
                self._spare_turns -= 1
                with self._repeated(0, is_certain=False):
                    turn(frame, course.after(np.array([middle]))[1])
        # An inner loop may be longest in the first turn or in the last.
        with self._repeated(int(turns[0]), is_certain=self._is_thorough) as in_the_last:
            turn(frame, course.after(turns - 1)[1])
            in_the_last |= in_the_first
        return course.after(turns)[1]

    @contextmanager
    def _repeated(self, times: int, *, is_certain: bool) -> Iterator[Counter[tuple[Buffer, str]]]:
        """What runs in here counts that many times. If it may not run at all, it cannot fail.

        Gives the reach of one time.
        """
        outer = self._repeats, self._is_certain, self.reach
        self._repeats, self._is_certain = self._repeats * times, self._is_certain and is_certain
        self.reach = once = Counter[tuple[Buffer, str]]()
        yield once
        self._repeats, self._is_certain, self.reach = outer
        self.reach.update({key: times * amount for key, amount in once.items()})


def samples(grid: tuple[int, ...], more: int = 0) -> list[int]:
    """The first program, the last, the last along each axis, two on the diagonal, and more.

    Those two are there because an offset that overflows twice comes back into its tensor.
    """
    count, strides = math.prod(grid), [math.prod(grid[:axis]) for axis in range(len(grid))]
    programs = {(size - 1) * stride for size, stride in zip(grid, strides, strict=True)}
    for share in (0, 0.6, 0.8, 1):
        places = (round(share * (size - 1)) for size in grid)
        programs.add(sum(place * stride for place, stride in zip(places, strides, strict=True)))
    if more:
        others = np.random.default_rng(0).choice(count, min(more, count), replace=False)
        programs.update(others.tolist())
    return sorted(programs)


def _check_descriptor(operation: Operation, operands: Values) -> None:
    """Its operands are an address, the lengths and the strides."""
    width, rank = stored_as(operation.given[0].element).itemsize, len(operands) // 2
    strides = [stride * width for stride in operands[1 + rank : -1] if stride is not None]
    if any(each % _DESCRIPTOR_ALIGNMENT for each in [operands[0] or 0, *strides]):
        raise Fault("makes a descriptor whose address or strides are no multiples of 16 bytes")
