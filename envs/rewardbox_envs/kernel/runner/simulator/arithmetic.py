"""The operations that work element by element."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from rewardbox_envs.kernel.runner.simulator import numbers
from rewardbox_envs.kernel.runner.simulator.ir import Operation
from rewardbox_envs.kernel.runner.simulator.numbers import Array, Unsupported, unsigned

Function = Callable[..., Array]


def _in_torch(function: Any) -> Function:
    return lambda values: function(torch.from_numpy(np.array(values))).numpy()


def _on_unsigned(function: Function) -> Function:
    return lambda *operands: function(*map(unsigned, operands))


def _towards_zero(a: Array, b: Array) -> Array:
    return a // b if a.min() >= 0 and b.min() > 0 else (a - np.fmod(a, b)) // b


def _high_half(a: Array, b: Array) -> Array:
    wide = object if a.itemsize == 8 else np.uint64
    return ((a.astype(wide) * b.astype(wide)) >> (8 * a.itemsize)).astype(a.dtype)


_SAME_IN_NUMPY = """cbrt ceil copysign cos cosh exp exp2 expm1 floor fmax fmin fmod hypot isinf
    isnan log log10 log1p log2 rint signbit sin sinh sqrt tan tanh trunc abs fabs"""
# By their names in both libdevice and MLIR's `math`.
_MATHS: dict[str, Function] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan tan2 sinh cosh tanh".split()},
    **{name: _in_torch(getattr(torch, name)) for name in ("erf", "erfc", "erfinv", "lgamma")},
    **dict.fromkeys(["divide", "fdivide", "fdiv", "div"], np.divide),
    **dict.fromkeys(["pow", "powi"], np.power),
    **dict.fromkeys(["finite", "isfinited"], np.isfinite),
    "absi": np.abs,
    "fsqrt": np.sqrt,
    "nearbyint": np.rint,
    "normcdf": _in_torch(torch.special.ndtr),
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp10": lambda x: 10**x,
    "fma": lambda x, y, z: x.astype(np.float64) * y + z,
    "saturate": lambda x: np.clip(x, 0, 1),
}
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
    "tt.mulhiui": _on_unsigned(_high_half),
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
        return _from_maths(operation.attribute("symbol") or name.removeprefix("math."))
    if name == "tt.elementwise_inline_asm":
        raise Unsupported("inline assembly")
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


def _from_maths(symbol: str) -> Function:
    name = re.sub(r"^__nv_(fast_)?|_r[nzud]$", "", symbol)
    for known in (name, name.removesuffix("f"), name.removesuffix("d")):
        if known in _MATHS:
            return _MATHS[known]
    raise Unsupported(f"libdevice.{name.removesuffix('f')}")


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
