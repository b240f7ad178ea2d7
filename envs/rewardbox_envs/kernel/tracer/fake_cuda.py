"""Letting code that was written for CUDA run where there is none."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
import triton
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes
from triton.backends.compiler import GPUTarget

from rewardbox_envs.kernel.exchange import addresses, wire
from rewardbox_envs.kernel.targets import REGISTERS, Target

_GPU = torch.device("cuda", 0)
_IDLE = """Event Stream _DeviceGuard current_stream default_stream device device_of empty_cache
    manual_seed manual_seed_all set_device set_stream stream synchronize""".split()
_LONGEST_TABLE = 1 << 16
_WHEREABOUTS = {
    torch.Tensor.is_cuda.__get__: True,
    torch.Tensor.is_cpu.__get__: False,
    torch.Tensor.device.__get__: _GPU,
    torch.Tensor.get_device: 0,
}

_pointed: dict[int, wire.Memory] = {}  # by its stretch, each whose address was asked for


class AsIfOnCuda(TorchFunctionMode):  # type: ignore[misc]
    """Every tensor is on the CPU. Those that would be on a GPU say that they are."""

    makes_on_host = True  # until the default device is set

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _WHEREABOUTS:
            return function(*args) if is_on_host(args[0]) else _WHEREABOUTS[function]
        if function is torch.Tensor.data_ptr:
            return _address_of(args[0])
        if function is torch.Tensor.pin_memory:
            return args[0]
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


def _address_of(tensor: Any) -> int:
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        storage = tensor.untyped_storage()
        if not hasattr(storage, "stretch"):
            storage.stretch = addresses.FIRST_POINTED + len(_pointed)
            _pointed[storage.stretch] = wire.memory_of(tensor)
        return addresses.address_of(storage.stretch, tensor.storage_offset() * tensor.itemsize)


def pointed_at_by(arguments: Any) -> list[tuple[int, wire.Memory]]:
    """The memory whose address is among a launch's numbers or in its tables, with its stretch."""
    stretches = set[int]()
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        for value in wire.leaves(arguments) if _pointed else ():
            if type(value) is int:
                stretches.add(addresses.stretch_at(value))
            elif addresses.is_table(value) and value.numel() <= _LONGEST_TABLE:
                stretches.update(addresses.stretch_at(value.long()).flatten().tolist())
    return [(stretch, _pointed[stretch]) for stretch in sorted(stretches & _pointed.keys())]


def _empty_on_the_gpu(shape: Any, strides: Any, dtype: Any) -> Any:
    return torch.empty_strided(shape, strides, dtype=dtype, device="cuda")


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

    def elapsed_time(self, end: object) -> float:
        return 1.0

    def __getattr__(self, name: str) -> Any:
        return _Idle


@contextlib.contextmanager
def torch_describing(target: Target) -> Iterator[None]:
    """Have torch and Triton describe this GPU to a model's code."""
    version = divmod(target.capability, 10)
    replies: dict[str, Any] = {"is_available": True, "device_count": 1, "current_device": 0}
    replies |= {"get_device_properties": _properties_of(target), "get_device_name": target.name}
    replies |= {"get_device_capability": version, "is_bf16_supported": True}
    replies |= {"is_current_stream_capturing": False, "mem_get_info": (target.memory_bytes,) * 2}
    answering: dict[str, Any] = dict.fromkeys(_IDLE, _Idle)
    answering |= {name: lambda *_, reply=reply, **__: reply for name, reply in replies.items()}
    have_triton_compile_for(target)
    with (
        mock.patch.multiple(torch.cuda, **answering),
        mock.patch.object(torch.version, "cuda", torch.version.cuda or "12.8"),
        mock.patch.object(torch.cuda.nvtx, "_nvtx", _Idle()),
        # The code that Inductor writes uses these two.
        mock.patch.object(torch._C, "_cuda_getCurrentRawStream", lambda _: 0, create=True),
        mock.patch.object(torch._C._dynamo.guards, "_empty_strided_cuda", _empty_on_the_gpu),
        mock.patch.object(torch, "set_default_device", _set_default_device),
        mock.patch.object(triton.testing, "do_bench", lambda *_, **__: 1.0),
        # A CUDA build would hand it the tensors that only say that they are on a GPU.
        mock.patch.object(torch.backends.cudnn, "is_acceptable", lambda tensor: False),
    ):
        yield


def _properties_of(target: Target) -> SimpleNamespace:
    major, minor = divmod(target.capability, 10)
    return SimpleNamespace(
        name=target.name,
        gcnArchName=target.name,
        uuid="00000000-0000-0000-0000-000000000000",
        major=major,
        minor=minor,
        is_integrated=0,
        is_multi_gpu_board=0,
        multi_processor_count=target.processors,
        max_threads_per_multi_processor=target.threads,
        max_threads_per_block=1024,
        regs_per_multiprocessor=REGISTERS,
        warp_size=32,
        total_memory=target.memory_bytes,
        L2_cache_size=target.cache_bytes,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=target.shared_bytes,
        shared_memory_per_multiprocessor=target.shared_bytes + 1024,
        **_clocks_of(target),
    )


def _clocks_of(target: Target) -> dict[str, int]:
    """In kilohertz. Twice the memory's clock times the bus's bytes is the bandwidth."""
    bus_bits = 4096
    return {
        "clock_rate": round(target.clock / 1000),
        "memory_clock_rate": round(target.bandwidth / (2 * bus_bits / 8) / 1000),
        "memory_bus_width": bus_bits,
    }


def have_triton_compile_for(target: Target) -> None:
    """It lasts until this process opens a real GPU."""
    facts = {"multiprocessor_count": target.processors, "max_shared_mem": target.shared_bytes}
    facts |= {"max_num_regs": REGISTERS, "warpSize": 32}
    names = "sm_clock_rate", "mem_clock_rate", "mem_bus_width"
    facts |= dict(zip(names, _clocks_of(target).values(), strict=True))
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", target.capability, 32),
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_active_torch_device=lambda: _GPU,
            utils=SimpleNamespace(get_device_properties=lambda device: facts),
        )
    )
