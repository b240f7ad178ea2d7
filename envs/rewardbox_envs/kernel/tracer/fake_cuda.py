"""Letting code that was written for CUDA run where there is none."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
import triton
from torch.overrides import TorchFunctionMode
from triton.backends.compiler import GPUTarget

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.settings import Target

_GPU = torch.device("cuda", 0)
_IDLE = "Event Stream current_stream device empty_cache set_device stream synchronize".split()
_WHEREABOUTS = {
    torch.Tensor.is_cuda.__get__: True,
    torch.Tensor.is_cpu.__get__: False,
    torch.Tensor.device.__get__: _GPU,
    torch.Tensor.get_device: 0,
}


class AsIfOnCuda(TorchFunctionMode):  # type: ignore[misc]
    """Every tensor is on the CPU. Those that would be on a GPU say that they are."""

    makes_on_host = True  # until the default device is set

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _WHEREABOUTS:
            return function(*args) if is_on_host(args[0]) else _WHEREABOUTS[function]
        options = dict(kwargs or {})
        options.pop("pin_memory", None)
        asked = options.get("device")
        if asked is not None:
            options["device"] = "cpu"
        if function in (torch.Tensor.cuda, torch.Tensor.cpu):
            return _moved(args[0], function.__name__)
        if function is torch.Tensor.to:
            match args:
                case [tensor, str() | int() | torch.device() as asked, *rest]:
                    args = tensor, "cpu", *rest
                case [_, torch.Tensor() as like, *_]:
                    asked = "cpu" if is_on_host(like) else "cuda"
            if asked is not None:
                return _moved(function(*args, **options), asked)
        made, given = function(*args, **options), wire.tensors_in([args, options])
        if asked is not None:
            stays = str(asked) == "cpu"
        else:
            stays = all(map(is_on_host, given)) if given else self.makes_on_host
        if stays:
            for tensor in wire.tensors_in(made):
                if not any(wire.storage_key(tensor) == wire.storage_key(each) for each in given):
                    place(tensor, is_on_host=True)
        return made


def is_on_host(tensor: Any) -> bool:
    with torch._C.DisableTorchFunction():
        return bool(getattr(tensor.untyped_storage(), "is_on_host", False))


def place(tensor: Any, *, is_on_host: bool) -> None:
    with torch._C.DisableTorchFunction():
        tensor.untyped_storage().is_on_host = is_on_host


def _moved(tensor: Any, device: object) -> Any:
    wants_host = str(device) == "cpu"
    if wants_host and not is_on_host(tensor):
        tensor = tensor.clone()
    place(tensor, is_on_host=wants_host)
    return tensor


def _set_default_device(device: object) -> None:
    AsIfOnCuda.makes_on_host = str(device) in ("cpu", "None")


class _Idle(contextlib.nullcontext[None]):
    """A stream, an event or a device. A plan has one stream, so there is nothing for it to do."""

    def __init__(self, *_: object, **__: object) -> None:
        super().__init__()

    def __getattr__(self, name: str) -> Any:
        return _Idle


@contextlib.contextmanager
def torch_describing(target: Target) -> Iterator[None]:
    """Have torch and Triton describe this GPU to a model's code."""
    version = divmod(target.capability, 10)
    properties = SimpleNamespace(
        name=target.name,
        major=version[0],
        minor=version[1],
        multi_processor_count=target.processors,
        max_threads_per_multi_processor=2048,
        warp_size=32,
    )
    replies: dict[str, Any] = {"is_available": True, "device_count": 1, "current_device": 0}
    replies |= {"get_device_properties": properties, "get_device_capability": version}
    replies |= {"get_device_name": target.name}
    answering: dict[str, Any] = dict.fromkeys(_IDLE, _Idle)
    answering |= {name: lambda *_, reply=reply, **__: reply for name, reply in replies.items()}
    have_triton_compile_for(target)
    with (
        mock.patch.multiple(torch.cuda, **answering),
        mock.patch.object(torch, "set_default_device", _set_default_device),
        mock.patch.object(triton.testing, "do_bench", lambda *_, **__: 1.0),
        # A CUDA build would hand it the tensors that only say that they are on a GPU.
        mock.patch.object(torch.backends.cudnn, "is_acceptable", lambda tensor: False),
    ):
        yield


def have_triton_compile_for(target: Target) -> None:
    """It lasts until this process opens a real GPU."""
    facts = {"multiprocessor_count": target.processors, "max_shared_mem": target.shared_bytes}
    facts |= {"max_num_regs": 65_536, "warpSize": 32}
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", target.capability, 32),
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_active_torch_device=lambda: _GPU,
            utils=SimpleNamespace(get_device_properties=lambda device: facts),
        )
    )
