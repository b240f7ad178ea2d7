"""Letting code that was written for CUDA run where there is none."""

import contextlib
from types import SimpleNamespace
from typing import Any

import torch
import triton
from torch.overrides import TorchFunctionMode
from triton.backends.compiler import GPUTarget

_GPU = torch.device("cuda", 0)
_WHEREABOUTS = {
    torch.Tensor.is_cuda.__get__: True,
    torch.Tensor.is_cpu.__get__: False,
    torch.Tensor.device.__get__: _GPU,
    torch.Tensor.get_device: 0,
}


class AsIfOnCuda(TorchFunctionMode):  # type: ignore[misc]
    """Every tensor says that it is on a GPU, and every request for one gets the CPU."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _WHEREABOUTS:
            return _WHEREABOUTS[function]
        if function is torch.Tensor.cuda:
            return args[0]
        options = {k: "cpu" if k == "device" else v for k, v in (kwargs or {}).items()}
        options.pop("pin_memory", None)
        if function is torch.Tensor.to:
            args = [args[0], *("cpu" if isinstance(a, str | torch.device) else a for a in args[1:])]
        return function(*args, **options)


class _Idle(contextlib.nullcontext[None]):
    """A stream, an event or a device. A plan has one stream, so there is nothing for it to do."""

    def __init__(self, *_: object, **__: object) -> None:
        super().__init__()

    def __getattr__(self, name: str) -> Any:
        return _Idle


def answer_questions_about(target: dict[str, Any]) -> None:
    """Have torch and Triton describe this GPU, in this process from now on."""
    version = divmod(target["capability"], 10)
    facts = {"multiprocessor_count": target["processors"], "max_shared_mem": target["shared_bytes"]}
    facts |= {"max_num_regs": 65_536, "warpSize": 32}
    properties = SimpleNamespace(
        name=target["name"],
        major=version[0],
        minor=version[1],
        multi_processor_count=target["processors"],
        max_threads_per_multi_processor=2048,
        warp_size=32,
    )
    replies: dict[str, Any] = {"is_available": True, "device_count": 1, "current_device": 0}
    replies |= {"get_device_properties": properties, "get_device_capability": version}
    for name, reply in {**replies, "get_device_name": target["name"]}.items():
        setattr(torch.cuda, name, lambda *_, reply=reply, **__: reply)
    for (
        name
    ) in "Event Stream current_stream device empty_cache set_device stream synchronize".split():
        setattr(torch.cuda, name, _Idle)
    torch.set_default_device = _Idle
    triton.testing.do_bench = lambda *_, **__: 1.0
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", target["capability"], 32),
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_active_torch_device=lambda: _GPU,
            utils=SimpleNamespace(get_device_properties=lambda device: facts),
        )
    )
