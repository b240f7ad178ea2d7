"""How many times a launch fetches a tensor that is too large for the cache.

Programs that run at about the same time share what they load. So the order of a grid decides
whether a matrix is streamed once, or once for each row of tiles.
"""

import math

import numpy as np

from rewardbox_envs.kernel.runner.simulator.ir import Operation
from rewardbox_envs.kernel.runner.simulator.lockstep import Frame, Lockstep, Test, Turn, Values, Way
from rewardbox_envs.kernel.runner.simulator.memory import AddressSpace
from rewardbox_envs.kernel.runner.simulator.numbers import Array
from rewardbox_envs.kernel.runner.simulator.simulation import Simulation
from rewardbox_envs.kernel.runner.simulator.survey import CONTROL

_MOST_PROGRAMS = 1 << 17
_ON_WHOLE_BLOCKS = ("tt.dot", "tt.reduce", "tt.scan", "tt.reshape", "tt.gather", "tt.histogram")


def tiles_of(launch: Simulation) -> dict[Operation, Array]:
    """For each access, the address at which each program starts, or each of a vast grid's first."""
    count, corners = min(math.prod(launch.grid), _MOST_PROGRAMS), _Corners(launch)
    corners.run(np.arange(count), launch.arguments)
    return {each: np.broadcast_to(starts, count) for each, starts in corners.starts.items()}


def fetches(tiles: list[tuple[Array, int]], at_once: int, cache_bytes: float) -> list[float]:
    """For each tensor, from where the programs start in it and its bytes."""
    count, totals = len(tiles[0][0]), [len(np.unique(starts)) for starts, _ in tiles]

    def shares(window: int) -> list[float]:
        """Of each tensor, what that many programs in a row load."""
        pairs = zip(tiles, totals, strict=True)
        return [len(np.unique(starts[:window])) / total for (starts, _), total in pairs]

    window, sizes = min(at_once, count), [size for _, size in tiles]
    while window < count and np.dot(shares(2 * window), sizes) <= cache_bytes:
        window = min(2 * window, count)
    return [max(1.0, share * count / window) for share in shares(window)]


class _Corners(Lockstep):
    """Follows the first element of each block, through the first turn of each loop."""

    def __init__(self, launch: Simulation) -> None:
        super().__init__(launch.name, launch.module, launch.grid, AddressSpace({}))
        self.starts: dict[Operation, Array] = {}

    def _evaluate(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        if operation.name == "tt.make_range":
            return [np.zeros((1, 1), np.int32)]
        if operation.name in AddressSpace.OPERATIONS and operands[0] is not None:
            self.starts[operation] = operands[0].reshape(len(operands[0]), -1)[:, 0]
        is_known = not any(value is None for value in operands)
        is_skipped = operation.name in (*_ON_WHOLE_BLOCKS, *AddressSpace.OPERATIONS, "tt.cat")
        if operation.name in CONTROL or (is_known and not is_skipped):
            return super()._evaluate(frame, operation, operands)
        return [None] * len(operation.results)

    def _branch(self, frame: Frame, test: Array, if_true: Way, if_false: Way) -> Values:
        if_false(frame)
        return [None] * len(if_true(frame))

    def _loop(self, frame: Frame, _: Operation, carried: Values, test: Test, turn: Turn) -> Values:
        given = test(frame, carried)[1]
        turn(frame, given)
        return [None] * len(given)
