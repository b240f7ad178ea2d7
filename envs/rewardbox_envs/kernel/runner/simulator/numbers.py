"""How each of Triton's types is held. Floats narrower than 32 bits are held as rounded float32."""

from typing import Any

import numpy as np
import torch

from rewardbox_envs.kernel.exchange.gaps import Gap

Array = Any

NARROW_FLOATS = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f8E5M2": torch.float8_e5m2,
}
_PLAIN = {"i1": bool, "f32": np.float32, "f64": np.float64}
_PLAIN |= {f"i{bits}": getattr(np, f"int{bits}") for bits in (8, 16, 32, 64)}


class Unsupported(Exception):
    """A GPU can do this, and the simulator cannot."""


def held_as(element: str) -> Any:
    if element not in _PLAIN and element not in NARROW_FLOATS:
        raise Unsupported(Gap.FLOAT8)
    return np.dtype(_PLAIN.get(element, np.float32))


def stored_as(element: str) -> Any:
    if element in NARROW_FLOATS:
        return np.dtype(f"i{NARROW_FLOATS[element].itemsize}")
    return held_as(element)


def to_stored(values: Array, element: str) -> Array:
    if element not in NARROW_FLOATS:
        return values
    wide, dtype = torch.from_numpy(np.array(values)), NARROW_FLOATS[element]
    if dtype.itemsize == 1:  # a GPU saturates, where torch may give NaN
        wide = wide.float().clamp(-torch.finfo(dtype).max, torch.finfo(dtype).max)
    narrow = wide.to(dtype)
    return narrow.view(torch.int16 if narrow.itemsize == 2 else torch.int8).numpy()


def from_stored(bits: Array, element: str) -> Array:
    if element not in NARROW_FLOATS:
        return bits
    return torch.from_numpy(np.array(bits)).view(NARROW_FLOATS[element]).float().numpy()


def rounded(values: Array, element: str) -> Array:
    return from_stored(to_stored(values, element), element).astype(held_as(element), copy=False)


def unsigned(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")
