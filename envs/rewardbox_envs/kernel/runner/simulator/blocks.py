"""The operations that make blocks, change their shapes, and multiply them."""

import re
from collections.abc import Callable

import numpy as np

from rewardbox_envs.kernel.runner.simulator import arithmetic, numbers
from rewardbox_envs.kernel.runner.simulator.arithmetic import Function
from rewardbox_envs.kernel.runner.simulator.ir import Operation, Type
from rewardbox_envs.kernel.runner.simulator.numbers import Array

_TF32_BITS = np.uint32(0xFFFFE000)


def function_for(operation: Operation) -> Function:
    """For any operation that only computes. Raises `Unsupported` if there is none."""
    return _MAKERS.get(operation.name, arithmetic.function_for)(operation)


def whole(values: Array, like: Type) -> Array:
    """With each axis of the block at its full length."""
    return np.broadcast_to(values, (len(values), *like.shape))


def uses_tf32(operation: Operation) -> bool:
    if operation.name != "tt.dot" or operation.given[0].element != "f32":
        return False
    return operation.attribute("inputPrecision") == "0"


def _constant(operation: Operation) -> Function:
    made = operation.made[0]
    text = operation.attribute("value").removeprefix("dense<").removesuffix(">") or "0"
    if made.is_pointer or text.startswith("#"):
        value = np.zeros(1, np.int64 if made.is_pointer else numbers.held_as(made.element))
    elif text.startswith("0x"):  # the bits of an infinity, or of a float with no short spelling
        stored = numbers.stored_as(made.element)
        bits = np.array([int(text, 16)], f"u{stored.itemsize}").view(stored)
        value = numbers.from_stored(bits, made.element)
    elif text in ("true", "false"):
        value = np.array([text == "true"])
    else:
        number = int(text) if re.fullmatch(r"-?\d+", text) else float(text)
        value = numbers.rounded(np.array([number]), made.element)
    value = value.reshape((1,) * (1 + len(made.shape)))
    return lambda: value


def _range(operation: Operation) -> Function:
    start, end = (int(operation.attribute(name)) for name in ("start", "end"))
    values = np.arange(start, end, dtype=np.int32)[None]
    return lambda: values


def _splat(operation: Operation) -> Function:
    ones = (1,) * len(operation.made[0].shape)
    return lambda values: values.reshape(len(values), *ones)


def _expand(operation: Operation) -> Function:
    place = (slice(None),) * (int(operation.attribute("axis")) + 1) + (None,)
    return lambda values: values[place]


def _reshape(operation: Operation) -> Function:
    given, made = operation.given[0], operation.made[0]
    return lambda values: whole(values, given).reshape(len(values), *made.shape)


def _transpose(operation: Operation) -> Function:
    order = [0, *(axis + 1 for axis in operation.numbers("order"))]
    return lambda values: values.transpose(order)


def _join(operation: Operation) -> Function:
    return lambda a, b: np.stack(np.broadcast_arrays(a, b), axis=-1)


def _concatenate(operation: Operation) -> Function:
    def concatenate(*parts: Array) -> Array:
        count = max(map(len, parts))
        shapes = [(count, *given.shape) for given in operation.given]
        return np.concatenate([*map(np.broadcast_to, parts, shapes)], axis=1)

    return concatenate


def _gather(operation: Operation) -> Function:
    axis, (source, index) = int(operation.attribute("axis")) + 1, operation.given
    return lambda values, places: np.take_along_axis(
        whole(values, source), whole(places, index) % source.shape[axis - 1], axis
    )


def _histogram(operation: Operation) -> Function:
    given, bins = operation.given[0], operation.made[0].size

    def count(values: Array, mask: Array = True) -> Array:
        kept = whole(np.where(mask & (values >= 0) & (values < bins), values, bins), given)
        rows = [np.bincount(row, minlength=bins + 1)[:bins] for row in kept]
        return np.array(rows, np.int32)

    return count


def _dot(operation: Operation) -> Function:
    element, is_cut = operation.made[0].element, uses_tf32(operation)

    def dot(a: Array, b: Array, total: Array) -> Array:
        if is_cut:  # tensor cores drop the low 13 bits
            a, b = ((numbers.unsigned(x) & _TF32_BITS).view(np.float32) for x in (a, b))
        # NumPy is quick only on arrays that lie whole in memory.
        a, b = map(np.ascontiguousarray, map(whole, (a, b), operation.given))
        return numbers.rounded(np.matmul(a, b, dtype=total.dtype) + total, element)

    return dot


_MAKERS: dict[str, Callable[[Operation], Function]] = {
    "arith.constant": _constant,
    "ub.poison": _constant,
    "tt.make_range": _range,
    "tt.splat": _splat,
    "tt.unsplat": _splat,
    "tt.broadcast": lambda operation: np.asarray,
    "tt.expand_dims": _expand,
    "tt.reshape": _reshape,
    "tt.trans": _transpose,
    "tt.join": _join,
    "tt.cat": _concatenate,
    "tt.gather": _gather,
    "tt.histogram": _histogram,
    "tt.dot": _dot,
}
