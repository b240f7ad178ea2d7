"""Tensors of any size that take no memory, so that code can be followed at a task's full size."""

import mmap
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_map_only

from rewardbox_envs.kernel.exchange import wire

_SMALL_BYTES = 1 << 16

_zeros = [mmap.mmap(-1, mmap.PAGESIZE)]  # the last is the largest so far


def memory(size: int) -> wire.Memory:
    """Each is a storage of its own. A large one reads as zeros, and cannot be written."""
    if size <= _SMALL_BYTES:
        return torch.zeros(size, dtype=torch.uint8)
    if size > len(_zeros[-1]):
        _zeros.append(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ))
    with warnings.catch_warnings(action="ignore"):  # that it is read-only
        return torch.frombuffer(_zeros[-1], dtype=torch.uint8, count=size)


def only_views(op: Any) -> bool:
    is_renamed_view = op.overloadpacket.__name__ in ("_unsafe_view", "_reinterpret_tensor")
    return bool(op.is_view or is_renamed_view or torch.Tag.inplace_view in op.tags)


def on_no_device(tensor: Any) -> Any:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def without_running(op: Any, args: Any, kwargs: Any, allocate: Callable[[int], Any]) -> Any:
    """What an operator would give, as new tensors with the right layouts."""
    originals = {}

    def twin_of(tensor: Any) -> Any:
        twin = on_no_device(tensor)
        originals[id(twin)] = tensor
        return twin

    def real(result: Any) -> Any:
        if id(result) in originals:  # it works in place
            return originals[id(result)]
        storage = allocate(result.untyped_storage().nbytes()).untyped_storage()
        blank = torch.empty(0, dtype=result.dtype)
        return blank.set_(storage, result.storage_offset(), result.shape, result.stride())

    with _disable_current_modes(), torch._C.DisableTorchFunction():
        twins, options = tree_map_only(torch.Tensor, twin_of, (args, kwargs))
        if any(argument.name == "device" for argument in op._schema.arguments):
            options["device"] = "meta"
        return tree_map_only(torch.Tensor, real, op(*twins, **options))


class Dataless(TorchDispatchMode):  # type: ignore[misc]
    """Runs only the operators whose tensors are all small."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, tensors = kwargs or {}, wire.tensors_in([args, kwargs])
        if only_views(op):
            return op(*args, **kwargs)
        if op.overloadpacket.__name__ in ("item", "_local_scalar_dense"):
            # The zeros of a tensor that was never computed may be divisors, and Triton folds a 1.
            value = op(*args)
            return value or type(value)(2)
        has_large = any(map(is_large, tensors))
        if not has_large and (op._schema.is_mutable or not _gives_a_fixed_shape(op)):
            return op(*args, **kwargs)
        blank = without_running(op, args, kwargs, memory)
        if has_large or any(map(is_large, wire.tensors_in(blank))):
            return blank
        return op(*args, **kwargs)


def _gives_a_fixed_shape(op: Any) -> bool:
    return {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}.isdisjoint(op.tags)


def is_large(tensor: Any) -> bool:
    return bool(tensor.untyped_storage().nbytes() > _SMALL_BYTES)
