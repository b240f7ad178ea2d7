"""What one run of a block of IR asks of a GPU. Times are in cycles of one processor."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rewardbox_envs.kernel.runner.simulator import blocks
from rewardbox_envs.kernel.runner.simulator.flows import ATOMICS
from rewardbox_envs.kernel.runner.simulator.ir import Block, Operation, Type, walk
from rewardbox_envs.kernel.runner.simulator.memory import AddressSpace, Buffer
from rewardbox_envs.kernel.runner.simulator.numbers import stored_as
from rewardbox_envs.kernel.runner.simulator.survey import CONTROL, Access
from rewardbox_envs.kernel.targets import Target

WARP, SECTOR_BYTES, LINE_BYTES = 32, 32, 128

# These cost nothing: the compiler only renames registers for them.
_FREE = """arith.constant tt.splat tt.broadcast tt.expand_dims tt.make_range tt.reshape tt.bitcast
    arith.bitcast tt.join tt.split llvm.intr.assume ub.poison""".split()
_HANDING_ON = ("tt.trans", "tt.expand_dims", "arith.extf", "arith.truncf")
# The instructions for one element, where that is not one.
_INSTRUCTIONS = dict.fromkeys(["arith.divsi", "arith.remsi", "arith.divui", "arith.remui"], 10)
_INSTRUCTIONS |= dict.fromkeys(["arith.divf", "math.exp", "math.exp2", "math.sqrt"], 8)
_INSTRUCTIONS |= {"math.rsqrt": 8, "tt.precise_divf": 16, "tt.precise_sqrt": 16, "tt.trans": 4}
_INSTRUCTIONS_FOR_A_FUNCTION = 24
_INSTRUCTIONS_A_CYCLE = 3  # each for a whole warp
_SHARE_OF_THE_PEAK = 0.9
_SLOWNESS_OF_WIDE_FLOATS = 1.5
_SHARED_BYTES_A_CYCLE = 128
_MEMORY_LATENCY, _REDUCTION_LATENCY, _INSTRUCTION_LATENCY = 500, 150, 2


class Traffic(NamedTuple):
    """One turn of one access, in the units that the caches move.

    Attributes:
        dense_axis: The one along which its lanes are neighbours in memory, if there is one.
    """

    buffer: Buffer | None
    sectors: float
    lines: float
    elements: int
    dense_axis: int | None = None


class Cost(NamedTuple):
    """Each unit of a processor works beside the others.

    Attributes:
        issuing: The cycles that its instructions take to issue.
        multiplying: Those of its products of matrices.
        fetching: Those of the first cache and of shared memory.
        latency: Those from its start to its end, if nothing else runs.
    """

    issuing: float
    multiplying: float
    fetching: float
    latency: float


def traffic_of(operation: Operation, access: Access | None) -> Traffic:
    """Where the addresses are not known, no two lanes are taken to be neighbours."""
    if access is None:
        lanes = operation.given[0].size
        return Traffic(None, lanes, lanes, lanes)
    places = np.unique(access.places)
    addresses = places[places >= 0] * _width(operation.given[0])
    sectors, lines = (
        1 + np.count_nonzero(np.diff(addresses // unit)) for unit in (SECTOR_BYTES, LINE_BYTES)
    )
    tile = access.places[0]
    dense = (axis for axis in range(tile.ndim) if (np.diff(tile, axis=axis) == 1).any())
    return Traffic(access.buffer, int(sectors), int(lines), len(addresses), next(dense, None))


def cost_of(
    block: Block, traffic: dict[Operation, Traffic], target: Target, warps: int, stages: int
) -> Cost:
    instructions = multiplying = fetching = waiting = 0.0
    loaded: dict[str, int | None] = {}  # the values that come from a load, with their dense axes
    for operation in block.operations:
        name, source = operation.name, next(iter(operation.operands), "")
        if name in AddressSpace.OPERATIONS:
            axis = traffic[operation].dense_axis
            requests = math.ceil(_rounds(operation.given[0], warps) / (1 if axis is None else 4))
            instructions += requests
            fetching += max(requests * warps, traffic[operation].lines)
            loaded |= dict.fromkeys(operation.results, axis)
        elif name == "tt.dot":
            cycles = _product_cycles(operation, [*map(loaded.get, operation.operands)], target)
            multiplying += cycles
            # Each operand is written to shared memory, and then read by a row or column of warps.
            fetching += (1 + math.sqrt(warps)) * _operand_bytes(operation) / _SHARED_BYTES_A_CYCLE
        elif name in ("tt.reduce", "tt.scan"):
            instructions += _folding_instructions(operation, warps)
            waiting += _REDUCTION_LATENCY
        elif name == "tt.broadcast" and source in loaded:  # each thread fetches its own copies
            copies = _rounds(operation.made[0], warps)
            instructions, fetching = instructions + copies, fetching + copies * warps
        elif operation.made and name not in (*_FREE, *CONTROL):
            instructions += _instructions(operation, target) * _rounds(operation.made[0], warps)
        if source in loaded and name in _HANDING_ON:
            axis = loaded[source]
            is_turned = name == "tt.trans" and axis is not None
            loaded[operation.results[0]] = 1 - axis if is_turned else axis  # type: ignore[operator]
    names = {operation.name for operation in block.operations}
    if names & {"tt.load", *ATOMICS}:  # the compiler loads ahead only for a product
        waiting += _MEMORY_LATENCY / (stages if "tt.dot" in names else 1)
    issuing = (1 + instructions) * warps / _INSTRUCTIONS_A_CYCLE
    alone = max(instructions * _INSTRUCTION_LATENCY, issuing, multiplying * max(1, 4 / warps))
    return Cost(issuing, multiplying, fetching, waiting + max(alone, fetching))


def _product_cycles(dot: Operation, dense_axes: list[int | None], target: Target) -> float:
    """Tensor cores take floats of 32 bits at their full rate only along the summed axis."""
    width, is_tf32 = _width(dot.given[0]), blocks.uses_tf32(dot)
    rate = _SHARE_OF_THE_PEAK * target.products_a_cycle(width, is_tf32=is_tf32)
    is_turned = dense_axes[0] == 0 or dense_axes[1] == 1
    if width >= 4 and (is_turned or not is_tf32):
        rate /= _SLOWNESS_OF_WIDE_FLOATS
    return dot.made[0].size * dot.given[0].shape[-1] / rate


def _folding_instructions(fold: Operation, warps: int) -> float:
    """Each thread folds its own elements, and then swaps results with the others."""
    own, steps = _rounds(fold.given[0], warps), sum(1 for _ in walk(fold.regions[0])) - 1
    swaps = 2 * math.log2(min(fold.given[0].shape[int(fold.attribute("axis"))], WARP * warps))
    if fold.name == "tt.scan":
        return steps * (2 * own + swaps)
    return steps * (own + swaps * _rounds(fold.made[0], warps))


def registers_of(kernel: list[Block], warps: int) -> float:
    """For each thread: the most blocks of floats that it holds at once, and some for addresses."""
    return 24 + max(held for block in kernel for held in _floats_held(block)) / (WARP * warps)


def shared_bytes_of(kernel: list[Block], stages: int) -> int:
    dots = [op for block in kernel for op in block.operations if op.name == "tt.dot"]
    return max(map(_operand_bytes, dots), default=0) * max(1, stages - 1)


def _floats_held(block: Block) -> Iterator[float]:
    held: dict[str, float] = {}
    yield 0
    for operation in block.operations:
        is_staged = operation.name == "tt.dot"  # its operands wait in shared memory
        if not is_staged:
            for name in operation.frees:
                held.pop(name, None)
        for name, made in zip(operation.results, operation.made, strict=False):
            if made.element[0] != "i" and not made.is_pointer and operation.name not in _FREE:
                held[name] = made.size
        if is_staged:
            for name in [*operation.operands[:2], *operation.frees]:
                held.pop(name, None)
        if operation.name != "tt.load":
            yield sum(held.values())


def _instructions(operation: Operation, target: Target) -> float:
    is_function = operation.name.startswith(("math.", "tt.extern")) and "abs" not in operation.name
    count = _INSTRUCTIONS.get(operation.name, _INSTRUCTIONS_FOR_A_FUNCTION if is_function else 1)
    made = operation.made[0]
    if made.is_pointer or made.element[0] == "i":
        # Most offsets in a block of several axes are worked out once for a row or a column.
        return count * (0.5 if len(made.shape) > 1 else 1)
    return count * (target.float64_slowness if made.element == "f64" else 1)


def _rounds(values: Type, warps: int) -> int:
    """How many of the elements each thread has."""
    return -(-values.size // (WARP * warps))


def _width(values: Type) -> int:
    return int(stored_as(values.element).itemsize)


def _operand_bytes(dot: Operation) -> int:
    return sum(operand.size * _width(operand) for operand in dot.given[:2])
