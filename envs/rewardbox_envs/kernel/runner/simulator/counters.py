"""Where a loop's counters stand after any number of turns, without taking those turns."""

import functools

import numpy as np

from rewardbox_envs.kernel.runner.simulator.ir import Operation, entry_of
from rewardbox_envs.kernel.runner.simulator.lockstep import Frame, Test, Values
from rewardbox_envs.kernel.runner.simulator.numbers import Array

_MOST_TURNS = 1 << 40
_STEPS = ("arith.addi", "arith.subi", "tt.addptr")


class Course:
    """Counters and pointers mostly move in even steps, so one turn shows where they end.

    The values that move in any other way are `None`.
    """

    def __init__(self, frame: Frame, loop: Operation, test: Test, start: Values, then: Values):
        self._frame, self._loop, self._test, self._start = frame, loop, test, start
        moves = zip(start, then, _move_evenly(loop), strict=True)
        self._steps = [_step(a, b) if is_even else None for a, b, is_even in moves]

    def loses_any(self, names: set[str]) -> bool:
        """Whether one of these is carried, is known at the start, and moves unevenly."""
        carried = zip(
            entry_of(self._loop.regions[0]).arguments, self._start, self._steps, strict=True
        )
        return any(name in names and at is not None and step is None for name, at, step in carried)

    def after(self, turns: Array) -> tuple[Array, Values]:
        """Whether each program goes on, and what its next turn is given."""
        pairs = zip(self._start, self._steps, strict=True)
        return self._test(self._frame, [_moved(*pair, turns) for pair in pairs])

    def turns(self) -> Array:
        """For each program, given that it takes one. It is `None` if they cannot be known."""
        ended = np.ones(1, np.int64)
        while (goes_on := self.after(ended)[0]) is not None and goes_on.any():
            ended = np.where(goes_on, 2 * ended, ended)
            if ended.max() > _MOST_TURNS:
                return None
        if goes_on is None:
            return None
        going = ended // 2
        while (ended - going > 1).any():
            middle = (going + ended) // 2
            goes_on = self.after(middle)[0]
            going, ended = np.where(goes_on, middle, going), np.where(goes_on, ended, middle)
        return ended


def _step(before: Array, after: Array) -> Array:
    if before is None or after is None or before.dtype.kind != "i":
        return None
    return after.astype(np.int64) - before


def _moved(start: Array, step: Array, turns: Array) -> Array:
    if step is None:
        return None
    return (start + turns.reshape(-1, *[1] * (step.ndim - 1)) * step).astype(start.dtype)


@functools.cache
def _move_evenly(loop: Operation) -> list[bool]:
    """For each, whether every turn adds the same to it. A `for` carries its own counter first."""
    blocks = [*map(entry_of, loop.regions)]
    # For each value that changes from turn to turn: the carried one of which it is an offset.
    origins: dict[str, int | None] = {}
    carried: list[int | None] = [*range(len(blocks[0].arguments))]
    for block in blocks:
        origins |= dict(zip(block.arguments, carried, strict=True))
        for operation in block.operations[:-1]:
            varying = [name for name in operation.operands if name in origins]
            if varying or operation.regions:
                origins |= dict.fromkeys(operation.results, _origin(operation, varying, origins))
            else:  # a region before this one may have used the same names
                for name in operation.results:
                    origins.pop(name, None)
        last = block.operations[-1]
        passed_on = last.operands[1:] if last.name == "scf.condition" else last.operands
        carried = [origins.get(name) for name in passed_on]
    if loop.name == "scf.for":
        carried.insert(0, 0)
    return [origin == place for place, origin in enumerate(carried)]


def _origin(operation: Operation, varying: list[str], origins: dict[str, int | None]) -> int | None:
    if operation.name not in _STEPS or len(varying) != 1:
        return None
    is_added_to = varying[0] == operation.operands[0] or operation.name == "arith.addi"
    return origins[varying[0]] if is_added_to else None
