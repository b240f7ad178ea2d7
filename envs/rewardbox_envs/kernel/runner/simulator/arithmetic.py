"""The operations that work element by element."""

from collections.abc import Callable

import numpy as np

from rewardbox_envs.kernel.exchange.gaps import Gap
from rewardbox_envs.kernel.runner.simulator import assembly, libdevice, numbers
from rewardbox_envs.kernel.runner.simulator.ir import Operation
from rewardbox_envs.kernel.runner.simulator.numbers import Array, Unsupported, unsigned

Function = Callable[..., Array]


def _on_unsigned(function: Function) -> Function:
    return lambda *operands: function(*map(unsigned, operands))


def _towards_zero(a: Array, b: Array) -> Array:
    return a // b if a.min() >= 0 and b.min() > 0 else (a - np.fmod(a, b)) // b


_CASTS = "arith.extf arith.truncf arith.sitofp arith.fptosi tt.fp_to_fp tt.ptr_to_int tt.int_to_ptr"
PLAIN: dict[str, Function] = {
    **dict.fromkeys(["arith.addf", "arith.addi"], np.add),
    **dict.fromkeys(["arith.subf", "arith.subi"], np.subtract),
    **dict.fromkeys(["arith.mulf", "arith.muli"], np.multiply),
    **dict.fromkeys(["arith.divf", "tt.precise_divf", "tt.approx_divf"], np.divide),
    **dict.fromkeys(["arith.remf", "arith.remsi"], np.fmod),
    **dict.fromkeys(["arith.maximumf", "arith.maxsi"], np.maximum),
    **dict.fromkeys(["arith.minimumf", "arith.minsi"], np.minimum),
    **dict.fromkeys(_CASTS.split(), np.asarray),  # the result's type does the work
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "arith.negf": np.negative,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.divsi": _towards_zero,
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "arith.extsi": lambda x: -x.view(np.int8) if x.dtype == bool else x,
    "arith.extui": unsigned,
    "arith.uitofp": unsigned,
    "arith.fptoui": lambda x: x.astype(np.uint64),
    "arith.shrui": _on_unsigned(np.right_shift),
    "arith.divui": _on_unsigned(np.floor_divide),
    "arith.remui": _on_unsigned(np.remainder),
    "arith.maxui": _on_unsigned(np.maximum),
    "arith.minui": _on_unsigned(np.minimum),
    "tt.mulhiui": _on_unsigned(libdevice.high_half),
    "tt.precise_sqrt": np.sqrt,
    "tt.clampf": lambda x, low, high: np.fmin(np.fmax(x, low), high),
}
# In the order of MLIR's numbers for them.
_ORDERS: list[Function] = [np.less, np.less_equal, np.greater, np.greater_equal]
_INTEGER_TESTS: list[Function] = [np.equal, np.not_equal, *_ORDERS, *map(_on_unsigned, _ORDERS)]
_UNORDERED = 14
_ORDERED_TESTS: list[Function] = [
    lambda a, b: (a < b) & (a > b),
    *(np.equal, np.greater, np.greater_equal, np.less, np.less_equal),
    lambda a, b: (a < b) | (a > b),
    lambda a, b: (a == a) & (b == b),
]


def function_for(operation: Operation) -> Function:
    """Raises `Unsupported` if there is none."""
    made = operation.made[0] if operation.made else None
    function = _unrounded(operation)
    if made is None or made.is_pointer:
        return function
    if made.element in numbers.NARROW_FLOATS:
        return lambda *operands: numbers.rounded(function(*operands), made.element)
    dtype = numbers.held_as(made.element)
    return lambda *operands: function(*operands).astype(dtype, copy=False)


def _unrounded(operation: Operation) -> Function:
    name = operation.name
    if name == "tt.extern_elementwise" or name.startswith("math."):
        return libdevice.function_named(operation.attribute("symbol") or name.removeprefix("math."))
    if name == "tt.elementwise_inline_asm":
        return assembly.function_for(operation)
    if name == "tt.dot_scaled":
        raise Unsupported(Gap.SCALED_PRODUCTS)
    if name in ("arith.addi", "arith.subi") and operation.made[0].element == "i1":
        return np.bitwise_xor
    if name == "arith.trunci":
        return (lambda x: x & 1) if operation.made[0].element == "i1" else np.asarray
    if name == "arith.select":
        return lambda test, a, b: np.where(test.reshape(test.shape + _pad(test, a)), a, b)
    if name == "arith.cmpi":
        return _INTEGER_TESTS[int(operation.attribute("predicate"))]
    if name == "arith.cmpf":
        return _float_test(int(operation.attribute("predicate")))
    if name == "tt.addptr":
        step = numbers.stored_as(operation.made[0].element).itemsize
        return lambda pointers, offsets: pointers + np.multiply(offsets, step, dtype=np.int64)
    if name in ("tt.bitcast", "arith.bitcast"):
        return _bitcast(operation)
    if name not in PLAIN:
        raise Unsupported(f"the operation `{name}`")
    return PLAIN[name]


def _pad(test: Array, like: Array) -> tuple[int, ...]:
    """One test may choose between two whole blocks."""
    return (1,) * max(0, like.ndim - test.ndim)


def _float_test(number: int) -> Function:
    """After the ordered tests come the same ones again, but true of NaN."""
    if number < len(_ORDERED_TESTS):
        return _ORDERED_TESTS[number]
    ordered, are_numbers = _ORDERED_TESTS[min(number - 7, 7)], _ORDERED_TESTS[-1]
    if number == _UNORDERED:
        return lambda a, b: ~are_numbers(a, b)
    return lambda a, b: ordered(a, b) | ~are_numbers(a, b)


def _bitcast(operation: Operation) -> Function:
    given, made = operation.given[0], operation.made[0]
    if made.is_pointer:
        return np.asarray

    def cast(values: Array) -> Array:
        bits = numbers.to_stored(values, given.element).view(numbers.stored_as(made.element))
        return numbers.from_stored(bits, made.element)

    return cast
