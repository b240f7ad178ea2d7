"""How often each program of a launch runs each block. Only what steers them is evaluated.

All programs are followed at once, so no work can hide in one that a sample would miss. In a loop,
each takes one turn at random, which stands for all of its turns.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rewardbox_envs.kernel.runner.simulator.counters import Course
from rewardbox_envs.kernel.runner.simulator.flows import needs_of
from rewardbox_envs.kernel.runner.simulator.ir import Block, Module, Operation
from rewardbox_envs.kernel.runner.simulator.lockstep import Frame, Lockstep, Test, Turn, Values, Way
from rewardbox_envs.kernel.runner.simulator.memory import AddressSpace
from rewardbox_envs.kernel.runner.simulator.numbers import Array
from rewardbox_envs.kernel.runner.simulator.simulation import Simulation
from rewardbox_envs.kernel.runner.simulator.survey import CONTROL

# A small grid's programs are followed several times each, so that a rare turn is still taken.
_FEWEST_WALKS, _MOST_WALKS = 1 << 13, 1 << 20
_MOST_TURNS_TAKEN = 10_000
_STEERING = {"scf.if": 1, "scf.for": 3, "scf.condition": 1, "cf.cond_br": 1}  # their first operands


class Uncountable(Exception):
    """The length of a loop depends on data, or it is long and its counters move unevenly."""


def runs_of(launch: Simulation) -> dict[Block, Array]:
    """For each block, a count for each program, or for a sample, or one count if all are alike."""
    count, rng = math.prod(launch.grid), np.random.default_rng(0)
    if not _is_uneven(launch.module):
        programs, repeats = np.zeros(1, int), 1
    elif count > _MOST_WALKS:
        programs, repeats = rng.integers(count, size=_MOST_WALKS), 1
    else:
        programs, repeats = np.arange(count), -(-_FEWEST_WALKS // count)
    census = _Census(launch, np.tile(programs, repeats), rng)
    census.run(np.arange(len(programs) * repeats), launch.arguments)
    return {block: runs.reshape(repeats, -1).mean(0) for block, runs in census.runs.items()}


def products_of(launch: Simulation) -> float:
    """Its multiplications, or 0 if they cannot be counted."""
    if not (count := math.prod(launch.grid)):
        return 0
    try:
        return count * float(sum(b.products * runs.mean() for b, runs in runs_of(launch).items()))
    except Uncountable:
        return 0


class _Census(Lockstep):
    """Each of a frame's programs is the number of one walk through the kernel."""

    def __init__(self, launch: Simulation, programs: Array, rng: np.random.Generator) -> None:
        super().__init__(launch.name, launch.module, launch.grid, AddressSpace({}))
        self._programs, self._rng, self._turns_left = programs, rng, float(_MOST_TURNS_TAKEN)
        self._steering, self._weights = _steering_in(launch.module), np.ones(len(programs))
        self.runs: dict[Block, Array] = defaultdict(lambda: np.zeros(len(programs)))

    def _block(self, frame: Frame, block: Block, given: Values) -> Values:
        self.runs[block][frame.programs] += self._weights[frame.programs]
        return super()._block(frame, block, given)

    def _evaluate(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        if operation.name in CONTROL or (
            not self._steering.isdisjoint(operation.results)
            and operation.name not in AddressSpace.OPERATIONS
            and not any(made.shape for made in operation.made)
            and not any(value is None for value in operands)
        ):
            return super()._evaluate(frame, operation, operands)
        return [None] * len(operation.results)

    def _program_id(self, frame: Frame, operation: Operation, given: Values) -> Values:
        return super()._program_id(Frame(self._programs[frame.programs]), operation, given)

    def _branch(self, frame: Frame, test: Array, if_true: Way, if_false: Way) -> Values:
        if test is not None:
            return super()._branch(frame, test, if_true, if_false)
        if_false(frame)
        return [None] * len(if_true(frame))

    def _loop(
        self, frame: Frame, loop: Operation, carried: Values, test: Test, turn: Turn
    ) -> Values:
        with self._repeated(frame, 0):
            goes_on, given = test(frame, carried)
            if goes_on is None:
                raise Uncountable
            if not goes_on.any():
                return given
            course = Course(frame, loop, test, carried, turn(frame, given))
            turns = None if course.loses_any(self._steering) else course.turns()
        if turns is None:
            return super()._loop(frame, loop, carried, self._rationed(test), turn)
        with self._repeated(frame, 0):
            turns, last = turns * goes_on, course.after(turns * goes_on)[1]
            taken = course.after((self._rng.random(len(frame.programs)) * turns).astype(int))[1]
        with self._repeated(frame, turns):
            turn(frame, taken)
        return last

    def _rationed(self, test: Test) -> Test:
        """For a loop whose counters move unevenly, so that each of its turns has to be taken."""

        def rationed(frame: Frame, carried: Values) -> tuple[Array, Values]:
            goes_on, given = test(frame, carried)
            self._turns_left -= 1 + len(frame.programs) / _FEWEST_WALKS
            if goes_on is None or self._turns_left < 0:
                raise Uncountable
            return goes_on, given

        return rationed

    @contextmanager
    def _repeated(self, frame: Frame, times: Array) -> Iterator[None]:
        outer, self._weights = self._weights, self._weights.copy()
        self._weights[frame.programs] *= times
        yield
        self._weights = outer


@functools.cache
def _steering_in(module: Module) -> set[str]:
    """The values that may decide a branch or the length of a loop."""
    tests = (op.operands[: _STEERING[op.name]] for op in module.operations if op.name in _STEERING)
    return needs_of(module).behind(name for names in tests for name in names)


@functools.cache
def _is_uneven(module: Module) -> bool:
    """Whether programs may differ, or the turns of a loop."""
    varying = {
        name for op in module.operations if op.name == "tt.get_program_id" for name in op.results
    }
    for loop in (op for op in module.operations if op.name in ("scf.for", "scf.while")):
        varying.update(n for r in loop.regions for block in r.values() for n in block.arguments)
    return not _steering_in(module).isdisjoint(varying)
