"""Tensors that are in the host's memory, and behave as those on `cuda:0` do."""

import torch
from torch import Tensor

from support.cuda_stand_in import chip

_CUDA = torch.device("cuda", 0)
_WHEREABOUTS = {
    Tensor.is_cuda.__get__: True,
    Tensor.is_cpu.__get__: False,
    Tensor.device.__get__: _CUDA,
    Tensor.get_device: 0,
}
_HOST_ONLY = {Tensor.numpy, Tensor.__array__}
_TAKING_BOTH = {Tensor.copy_, Tensor.data.__set__, torch._has_compatible_shallow_copy_type}
_INDEXING = {Tensor.__getitem__, Tensor.__setitem__}


class OnADevice(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function is torch._C._nn._parse_to:
            return function(*args, **kwargs)
        if function in (Tensor.to, Tensor.cpu, Tensor.cuda):
            return _move(function, *args, **kwargs)
        given = _tensors_in([args, kwargs])
        there = [*map(chip.holds, given)]
        asked = kwargs.get("device")
        is_for_device = any(there) if asked is None else _is_cuda(asked)
        if function is Tensor.set_:  # a view takes on the place of the storage that it is given
            return function(*args, **kwargs)
        if not (any(there) or is_for_device):
            return function(*args, **kwargs)
        if function in _WHEREABOUTS:
            return _WHEREABOUTS[function]
        if function is Tensor.data_ptr:
            chip.give_out_the_address_of(args[0])
        _refuse_what_cuda_does(function, given, there)
        if asked is not None:
            kwargs["device"] = "cpu"
        if function is Tensor.copy_ and not all(there):  # the host's processor does that copying
            return function(*args, **kwargs)
        with chip.working():
            made = function(*args, **kwargs)
        old = {tensor.untyped_storage()._cdata for tensor in given}
        new = [each for each in _tensors_in(made) if each.untyped_storage()._cdata not in old]
        if is_for_device:
            for tensor in new:
                chip.take(tensor)
        if new or (made is args[0] if args else False):
            chip.spend(sum(tensor.nbytes for tensor in [*given, *new]))
        return made


def _refuse_what_cuda_does(function, given, there):
    chip.check()
    if function in _HOST_ONLY:
        raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
    if "for_cpu" in str(function) or "mkldnn" in str(function):
        raise NotImplementedError(f"Could not run '{function}' with the 'CUDA' backend.")
    is_mixed = any(there) and any(t.ndim and not on for t, on in zip(given, there, strict=True))
    if is_mixed and function not in _TAKING_BOTH and not (function in _INDEXING and there[0]):
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"cuda:0 and cpu! (in {function})"
        )


def _move(function, tensor, *args, copy=False, **kwargs):
    if function is not Tensor.to:
        args, kwargs = [function.__name__], {}
    device, dtype, _, memory_format = torch._C._nn._parse_to(*args, **kwargs)
    if like := _tensors_in(args):
        device = _CUDA if chip.holds(like[0]) else like[0].device
    is_there = chip.holds(tensor)
    goes = is_there if device is None else _is_cuda(device)
    options = {"dtype": dtype, "memory_format": memory_format or torch.preserve_format}
    if not (is_there or goes):
        return tensor.to(**options, copy=copy)
    chip.check()
    with chip.working():
        # A GPU's memory needs no pages found for it, so that is not the host's work.
        moved = tensor.to(**options, copy=copy or is_there != goes)
    if is_there != goes:
        moved.detach().copy_(tensor.detach())
    if goes and moved is not tensor:
        chip.take(moved)
        chip.spend(tensor.nbytes + moved.nbytes)
    return moved


def _is_cuda(device):
    return torch.device(device).type == "cuda"


def _tensors_in(value):
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [tensor for item in items for tensor in _tensors_in(item)]
    return [value] if isinstance(value, Tensor) and not value.is_meta else []
