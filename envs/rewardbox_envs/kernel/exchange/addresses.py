"""Addresses that mean the same in every process, for the simulator and for tables of pointers.

Each buffer lies alone in a vast stretch of them, so an address says which buffer it missed.
"""

from typing import Any

import torch

# A launch's own arguments have the stretches below this, and so has every real address.
FIRST_POINTED = 4096

_STRETCH_BITS = 44
_TABLE_TYPES = torch.int64, torch.uint64


def address_of(stretch: int, offset: int) -> int:
    return ((stretch + 1) << _STRETCH_BITS) + offset


def stretch_at(addresses: Any) -> Any:
    return ((addresses + (1 << _STRETCH_BITS - 1)) >> _STRETCH_BITS) - 1


def is_table(value: object) -> bool:
    """Whether it is a tensor that could hold addresses."""
    return isinstance(value, torch.Tensor) and value.dtype in _TABLE_TYPES


def real(addresses: Any, pointed: list[tuple[int, Any]]) -> Any:
    """A number or a tensor, with the addresses of these stretches moved to their real memory."""
    for stretch, memory in pointed:
        distance = memory.data_ptr() - address_of(stretch, 0)
        addresses = addresses + (stretch_at(addresses) == stretch) * distance
    return addresses
