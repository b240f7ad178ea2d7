"""The functions of libdevice and of MLIR's `math`."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from rewardbox_envs.kernel.exchange.gaps import Gap
from rewardbox_envs.kernel.runner.simulator.numbers import Array, Unsupported, unsigned

Function = Callable[..., Array]


def high_half(a: Array, b: Array) -> Array:
    return ((_widened(a) * _widened(b)) >> (8 * a.itemsize)).astype(a.dtype)


def _widened(values: Array) -> Array:
    return values.astype(object if values.itemsize == 8 else f"{values.dtype.kind}8")


def _in_torch(function: Any) -> Function:
    return lambda values: function(torch.from_numpy(values.astype(np.float64))).numpy()


def _bits(values: Array) -> Array:
    """On a new last axis, with the lowest first."""
    wide = unsigned(values).astype(np.uint64)[..., None]
    return (wide >> np.arange(8 * values.itemsize, dtype=np.uint64)) & np.uint64(1)


def _reversed_bits(values: Array) -> Array:
    places = np.arange(8 * values.itemsize, dtype=np.uint64)
    return (_bits(values)[..., ::-1] << places).sum(-1, dtype=np.uint64)


def _permuted_bytes(low: Array, high: Array, choices: Array) -> Array:
    both = unsigned(low).astype(np.int64) | high.astype(np.int64) << 32
    return sum(((both >> 8 * (choices >> 4 * n & 7)) & 255) << 8 * n for n in range(4))


def _low_24(values: Array) -> Array:
    return values << 8 >> 8


def _norm(*parts: Array) -> Array:
    return np.sqrt(sum(part.astype(np.float64) ** 2 for part in parts))


def _gamma(x: Array) -> Array:
    return np.exp(_in_torch(torch.lgamma)(x)) * np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1)


def _exponent(x: Array) -> Array:
    return np.floor(np.log2(np.abs(x.astype(np.float64))))


_SAME_IN_NUMPY = """cbrt ceil copysign cos cosh exp exp2 expm1 floor fmax fmin fmod hypot isinf
    isnan ldexp log log10 log1p log2 nextafter rint signbit sin sinh sqrt tan tanh trunc abs fabs"""
_IN_TORCH = {name: getattr(torch.special, name) for name in ("erf", "erfc", "erfcx", "erfinv")}
_IN_TORCH |= {name: getattr(torch.special, f"bessel_{name}") for name in ("j0", "j1", "y0", "y1")}
_IN_TORCH |= {"cyl_bessel_i0": torch.special.i0, "cyl_bessel_i1": torch.special.i1}
_IN_TORCH |= {"normcdf": torch.special.ndtr, "normcdfinv": torch.special.ndtri}
_IN_TORCH |= {"lgamma": torch.lgamma, "erfcinv": lambda x: -torch.special.ndtri(x / 2) / 2**0.5}

_FUNCTIONS: dict[str, Function] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan tan2 sinh cosh tanh".split()},
    **{name: _in_torch(function) for name, function in _IN_TORCH.items()},
    **dict.fromkeys(["divide", "div"], np.divide),
    **dict.fromkeys(["pow", "powi"], np.power),
    **dict.fromkeys(["finite", "isfinite"], np.isfinite),
    **dict.fromkeys(["mulhi", "mul64hi"], high_half),
    **dict.fromkeys(["norm3d", "norm4d"], _norm),
    **dict.fromkeys(["logb", "ilogb"], _exponent),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "absi": np.abs,
    "nearbyint": np.rint,
    "scalbn": np.ldexp,
    "rcp": np.reciprocal,
    "tgamma": _gamma,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x).astype(np.float64)),
    "exp10": lambda x: 10**x,
    "sinpi": lambda x: np.sin(np.pi * x.astype(np.float64)),
    "cospi": lambda x: np.cos(np.pi * x.astype(np.float64)),
    "fma": lambda x, y, z: x.astype(np.float64) * y + z,
    "fdim": lambda x, y: np.maximum(x - y, 0),
    "remainder": lambda x, y: x - y * np.rint(x.astype(np.float64) / y),
    "saturate": lambda x: np.clip(x, 0, 1),
    "popc": lambda x: _bits(x).sum(-1),
    "clz": lambda x: (_bits(x)[..., ::-1].cumsum(-1) == 0).sum(-1),
    "ffs": lambda x: np.where(x == 0, 0, _bits(x).argmax(-1) + 1),
    "brev": _reversed_bits,
    "byte_perm": _permuted_bytes,
    "mul24": lambda a, b: _low_24(a) * _low_24(b),
    "hadd": lambda a, b: (_widened(a) + b) >> 1,
    "rhadd": lambda a, b: (_widened(a) + b + 1) >> 1,
    "sad": lambda a, b, c: np.abs(_widened(a).astype(np.int64) - b) + c,
    "double2hiint": lambda x: x.view(np.int64) >> 32,
    "double2loint": lambda x: x.view(np.int64),
    "hiloint2double": lambda hi, lo: (hi.astype(np.int64) << 32 | unsigned(lo)).view(np.float64),
}
_ROUNDINGS = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}


def function_named(symbol: str) -> Function:
    """Raises `Unsupported` if there is none. Only a conversion keeps to its mode of rounding."""
    name, rounding = re.findall(r"^(?:__nv_)?(?:fast_)?(.*?)(?:_(r[nzud]))?$", symbol)[0]
    if function := _in_any_spelling(name):
        return function
    if found := re.fullmatch(r"\w+_as_(\w+)", name):
        kind = "f" if found[1] in ("float", "double") else "i"
        return lambda x: x.view(f"{kind}{x.itemsize}")
    if found := re.fullmatch(r"(?:float|double)2(u?)(int|ll)", name):
        integer = np.dtype(f"{found[1] or 'i'}{4 if found[2] == 'int' else 8}")
        return lambda x: _saturated(_ROUNDINGS[rounding](x), integer)
    if found := re.fullmatch(r"(u?)\w+2(?:float|double)", name):
        return unsigned if found[1] else np.asarray  # the result's type does the work
    if name[0] == "u" and (signed := _in_any_spelling(name[1:])):
        return lambda *operands: signed(*map(unsigned, operands))
    if name[0] == "r" and (plain := _in_any_spelling(name[1:])):
        return lambda *operands: 1 / plain(*operands)
    if name.startswith("fr"):
        return function_named(name[1:])
    raise Unsupported(Gap.LIBDEVICE)


def _in_any_spelling(name: str) -> Function | None:
    """A name may say its types at either end, as `fadd`, `expf` and `llrintf` do."""
    ends = (name, re.sub(r"(?:f|d|ll)$", "", name))
    spellings = (*ends, *(re.sub(r"^(?:f|d|ll)", "", each) for each in ends))
    return next(filter(None, map(_FUNCTIONS.get, spellings)), None)


def _saturated(values: Array, integer: Any) -> Array:
    limits, wide = np.iinfo(integer), np.nan_to_num(values.astype(np.float64))
    return np.where(wide >= limits.max, limits.max, np.maximum(wide, limits.min).astype(integer))
