"""Laying a parent's memory out so that a child touches few pages, since each is copied."""

import ctypes
import gc

_SIZES = range(16, 513, 16)  # Python's own allocator has a class for each
_POOL_BYTES, _POOL_HEADER_BYTES = 16 << 10, 48
_IN_A_ROW = 8
_MOST_GAPS = 20_000


def settle() -> None:
    """Call it last, once all that children share has been made."""
    gc.collect()
    gc.freeze()  # or a child's first collection would copy every page
    _fill_gaps()


def _fill_gaps() -> None:
    """Imports leave free slots on every page. With those taken, new objects lie side by side."""
    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(
        ("PyObject_Malloc", ctypes.pythonapi)
    )
    for size in _SIZES:
        previous = run = 0
        for _ in range(_MOST_GAPS):
            address = allocate(size)
            is_first = address % _POOL_BYTES <= _POOL_HEADER_BYTES  # of a pool with no gaps
            run = run + 1 if is_first or (run and address == previous + size) else 0
            previous = address
            if run == _IN_A_ROW:
                break
