"""One launcher for all kernels, under a Triton that would build one for each signature.

Triton 3.6 does that with the C compiler, which no child can see. The driver takes a pointer to each
argument and reads as many bytes as the kernel declares, so 64-bit words serve for every type.
"""

import functools
import struct
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from triton.backends.nvidia import driver

_MAX_WORDS = 128
# Before a kernel's own arguments come its grid, stream, function, flags, scratch memory and hooks.
_FIRST_ARGUMENT, _SCRATCH = 13, slice(7, 9)
_FLOAT_FORMATS = {"fp16": "<e", "bf16": "<f", "fp32": "<f", "f32": "<f", "fp64": "<d"}


def build_once() -> None:
    """TracedCall it in the parent, while the compiler can be run."""
    if not hasattr(driver, "make_launcher"):
        return
    source = driver.make_launcher({}, dict.fromkeys(range(_MAX_WORDS), "u64"), None)
    built = driver.compile_module_from_src(
        source, "__triton_launcher", driver.library_dirs(), driver.include_dirs, driver.libraries
    )
    driver.make_launcher = lambda constants, signature, descriptors: tuple(signature.values())
    driver.compile_module_from_src = lambda src, **_: SimpleNamespace(
        launch=functools.partial(_launch, built.launch, src)
    )


def _launch(launch_words: Callable[..., None], types: tuple[Any, ...], *arguments: Any) -> None:
    words = [*_words(types, arguments[_FIRST_ARGUMENT:]), *map(_address, arguments[_SCRATCH])]
    if len(words) > _MAX_WORDS:
        raise ValueError(f"under Triton 3.6 a kernel may take {_MAX_WORDS - 2} arguments")
    launch_words(*arguments[:_FIRST_ARGUMENT], *words, *[0] * (_MAX_WORDS - len(words)))


def _words(types: tuple[Any, ...], values: tuple[Any, ...]) -> Iterator[int]:
    for kind, value in zip(types, values, strict=True):
        if isinstance(kind, tuple):
            yield from _words(kind, value)
        elif kind.startswith("*"):
            yield _address(value)
        elif kind in _FLOAT_FORMATS:
            yield _bits(kind, value)
        elif kind != "constexpr":
            yield int(value)


def _address(value: Any) -> int:
    return int(value or 0) if isinstance(value, int | None) else int(value.data_ptr())


def _bits(kind: str, value: float) -> int:
    try:
        packed = struct.pack(_FLOAT_FORMATS[kind], value)
    except OverflowError:  # C gives an infinity, and kernels pass 1e300 to mean one
        packed = struct.pack(_FLOAT_FORMATS[kind], value * float("inf"))
    bits = int.from_bytes(packed, "little")
    return bits >> 16 if kind == "bf16" else bits
