"""Reductions and scans."""

from collections.abc import Callable

import numpy as np

from rewardbox_envs.kernel.runner.simulator import arithmetic, numbers
from rewardbox_envs.kernel.runner.simulator.blocks import whole
from rewardbox_envs.kernel.runner.simulator.ir import Operation, entry_of
from rewardbox_envs.kernel.runner.simulator.numbers import Array

# It runs the operation's own region, on flat arrays: the left operands, and then the right ones.
Combine = Callable[[list[Array]], list[Array]]


def reduce(operation: Operation, operands: list[Array], combine: Combine) -> list[Array]:
    axis = int(operation.attribute("axis")) + 1
    if function := _as_one_function(operation):
        values = whole(operands[0], operation.given[0])
        reduced = function.reduce(values, axis, dtype=values.dtype)
        return [numbers.rounded(reduced, operation.made[0].element)]
    parts = _with_axis_first(operation, operands, axis)
    while len(parts[0]) > 1:
        parts = _combined(combine, [p[0::2] for p in parts], [p[1::2] for p in parts])
    return [part[0] for part in parts]


def scan(operation: Operation, operands: list[Array], combine: Combine) -> list[Array]:
    axis = int(operation.attribute("axis")) + 1
    direction = -1 if operation.attribute("reverse") == "true" else 1
    parts = [part[::direction] for part in _with_axis_first(operation, operands, axis)]
    step = 1
    while step < len(parts[0]):
        later = _combined(combine, [p[:-step] for p in parts], [p[step:] for p in parts])
        parts = [np.concatenate([p[:step], new]) for p, new in zip(parts, later, strict=True)]
        step *= 2
    return [np.moveaxis(part[::direction], 0, axis) for part in parts]


def _as_one_function(operation: Operation) -> np.ufunc | None:
    block = entry_of(operation.regions[0])
    first, *others = block.operations
    is_plain = len(others) == 1 and {*first.operands} == {*block.arguments}
    function = arithmetic.PLAIN.get(first.name) if is_plain else None
    is_for_numbers = operation.given[0].element != "i1"
    return function if isinstance(function, np.ufunc) and is_for_numbers else None


def _with_axis_first(operation: Operation, operands: list[Array], axis: int) -> list[Array]:
    filled = np.broadcast_arrays(*map(whole, operands, operation.given))
    return [np.moveaxis(values, axis, 0) for values in filled]


def _combined(combine: Combine, left: list[Array], right: list[Array]) -> list[Array]:
    like = left[0]
    results = combine([part.ravel() for part in (*left, *right)])
    return [np.broadcast_to(result, like.size).reshape(like.shape) for result in results]
