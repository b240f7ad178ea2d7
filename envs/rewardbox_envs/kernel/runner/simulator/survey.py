"""Following a few programs of a launch without its data, and without most turns of its loops.

Whatever depends on data is `None`. That leaves the addresses, and how often each part would run.
"""

import bisect
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rewardbox_envs.kernel.runner.simulator import counters
from rewardbox_envs.kernel.runner.simulator.ir import Block, Module, Operation
from rewardbox_envs.kernel.runner.simulator.lockstep import Frame, Lockstep, Test, Turn, Values, Way
from rewardbox_envs.kernel.runner.simulator.memory import AddressSpace, Buffer, mask_of
from rewardbox_envs.kernel.runner.simulator.numbers import Array, stored_as

_MOST_TURNS = 1 << 40
_CONTROL = ("scf.if", "scf.for", "scf.while", "tt.call")
_DIVISIONS = ("arith.divsi", "arith.remsi", "arith.divui", "arith.remui")


class Survey(Lockstep):
    """Surveys one program.

    Attributes:
        runs: How often each block runs.
        counts: By a part of the kernel, such as a loop's line, how many values its counter takes.
        reach: For each buffer and way of access, a bound on the bytes that the program touches.
    """

    def __init__(
        self,
        name: str,
        module: Module,
        grid: tuple[int, ...],
        memory: AddressSpace,
        is_thorough: bool,
    ) -> None:
        super().__init__(name, module, grid, memory)
        self._is_thorough = is_thorough
        self._repeats = 1
        self._is_certain = True
        self.runs: Counter[Block] = Counter()
        self.counts: Counter[str] = Counter()
        self.reach: Counter[tuple[Buffer, str]] = Counter()
        self.is_bounded = True

    def _block(self, frame: Frame, block: Block, given: Values) -> Values:
        self.runs[block] += self._repeats
        return super()._block(frame, block, given)

    def _evaluate(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        if operation.name in self._memory.OPERATIONS:
            self._touch(operation, operands[0], mask_of(operation, operands))
        elif operation.name in _CONTROL or not any(value is None for value in operands):
            results = super()._evaluate(frame, operation, operands)
            if operation.name in _DIVISIONS and not operation.made[0].shape:
                # That is how a program finds its tile in a grid of fewer axes.
                self._count(f"{operation.name} {operation.line}", int(results[0][0]) + 1)
            return results
        return [None] * len(operation.results)

    def _touch(self, operation: Operation, addresses: Array, mask: Array) -> None:
        if addresses is None:
            self.is_bounded = False
            return
        if mask is None or not self._is_certain:
            mask = np.zeros(1, bool)
        how = "reads" if operation.name == "tt.load" else "writes"
        width = stored_as(operation.given[0].element).itemsize
        self._count(f"access {operation.line}", 1)
        for buffer, _, _ in self._memory.locate(operation, addresses, mask):
            self.reach[buffer, how] += self._repeats * operation.given[0].size * width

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
        """Counters and pointers mostly move in even steps, so one turn shows where they end."""
        goes_on, given = test(frame, carried)
        if goes_on is not None and not goes_on[0]:
            return given
        with self._repeated(0, is_certain=goes_on is not None):
            moves = zip(carried, turn(frame, given), counters.move_evenly(loop), strict=True)
            steps = [_step(before, after) if is_even else None for before, after, is_even in moves]

            def test_after(turns: int) -> tuple[Array, Values]:
                return test(
                    frame, [_moved(*each, turns) for each in zip(carried, steps, strict=True)]
                )

            def has_ended(turns: int) -> bool:
                still_goes_on = test_after(turns)[0]
                return still_goes_on is None or not still_goes_on[0]

            limit = 2
            while limit < _MOST_TURNS and not has_ended(limit):
                limit *= 2
            turns = bisect.bisect_left(range(limit), True, lo=1, key=has_ended)
            is_known = test_after(turns)[0] is not None and turns < _MOST_TURNS
        if not is_known:
            self.is_bounded = False
            with self._repeated(1, is_certain=False):
                turn(frame, given)
            return [None] * len(given)
        self._count(f"loop {loop.line}", turns)
        # An inner loop may be longest in the first turn or in the last.
        with self._repeated(turns, is_certain=self._is_thorough):
            turn(frame, test_after(turns - 1)[1])
        return test_after(turns)[1]

    @contextmanager
    def _repeated(self, times: int, *, is_certain: bool) -> Iterator[None]:
        """What runs in here counts that many times. If it may not run at all, it cannot fail."""
        outer = self._repeats, self._is_certain
        self._repeats, self._is_certain = self._repeats * times, self._is_certain and is_certain
        yield
        self._repeats, self._is_certain = outer


def samples(grid: tuple[int, ...]) -> list[int]:
    """The first program, the last, the last along each axis, and two on the diagonal.

    Those two are there because an offset that overflows twice comes back into its tensor.
    """
    strides = [math.prod(grid[:axis]) for axis in range(len(grid))]
    programs = {(size - 1) * stride for size, stride in zip(grid, strides, strict=True)}
    for share in (0, 0.6, 0.8, 1):
        places = (round(share * (size - 1)) for size in grid)
        programs.add(sum(place * stride for place, stride in zip(places, strides, strict=True)))
    return sorted(programs)


def _step(before: Array, after: Array) -> Array:
    if before is None or after is None or before.dtype.kind != "i":
        return None
    return after.astype(np.int64) - before


def _moved(start: Array, step: Array, turns: int) -> Array:
    return None if step is None else (start + turns * step).astype(start.dtype)
