"""Starting CUDA, launching kernels with it, and telling the time."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from statistics import median
from typing import Any

import torch
import triton

from rewardbox_envs.kernel.runner.replay import Variant
from rewardbox_envs.kernel.targets import Target, nearest_to

TIMED_RUNS = 20

_WARM_UPS = 3
_USABLE_SHARE = 0.9  # of a GPU's memory. The driver and a context take some
_FLUSH_BYTES = 256 << 20  # several times the largest L2 cache


class Device:
    """CUDA starts here, which is after the fork, and once this process has its turn."""

    name, is_open = "cuda", False

    def __init__(self, uuid: str) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = uuid
        del os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"]
        torch.cuda.init()
        triton.runtime.driver.reset_active()
        triton.set_allocator(self._allocate)  # for tensor descriptors
        self._flush = self._allocate(_FLUSH_BYTES)
        Device.is_open = True

    def describe(self, name: str) -> Target:
        """As Triton itself sees it. The figures that decide no verdict are a similar GPU's."""
        driver = triton.runtime.driver.active
        facts = driver.utils.get_device_properties(driver.get_current_device())
        capability = driver.get_current_target().arch
        return nearest_to(capability)._replace(
            name=name,
            capability=capability,
            shared_bytes=facts["max_shared_mem"],
            processors=facts["multiprocessor_count"],
        )

    def launch(self, variant: Variant) -> None:
        variant.kernel.run(grid=variant.grid, warmup=False, **variant.arguments)

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def latency(
        self, prepare: Callable[[int], object], call: Callable[[], object], runs: int
    ) -> float:
        """The median milliseconds of `call`. `prepare` gets each run's number, and is not timed."""
        times = []
        for number in range(-_WARM_UPS, runs):
            prepare(number)
            times.append(self._milliseconds(call))
        return median(times[_WARM_UPS:])

    def _milliseconds(self, call: Callable[[], object]) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        self.synchronize()
        self._flush.zero_()
        start.record()
        call()
        end.record()
        self.synchronize()
        return float(start.elapsed_time(end))

    def _allocate(self, size: int, *_: object) -> Any:
        return torch.empty(size, dtype=torch.uint8, device=self.name)


def wait_for_a_turn() -> None:
    """Set this process up for CUDA, and hide every GPU from it until it makes a `Device`."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # or asking whether there is CUDA starts it
    folder = os.getcwd()
    os.environ |= {"HOME": folder, "TMPDIR": folder, "USER": "rewardbox", "CUDA_CACHE_DISABLE": "1"}
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = triton.knobs.cache.dir = tempfile.mkdtemp(dir=folder)


def set_tf32(*, is_allowed: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = is_allowed


def explain(promised_bytes: int, error: Exception) -> dict[str, object]:
    """Whether an error is a lack of GPU memory, and whether other processes are to blame.

    The driver's own refusal has no type to tell it by. So the memory is measured after any error
    of the type that the driver gives.
    """
    if not (Device.is_open and isinstance(error, RuntimeError)):
        return {}
    reply: dict[str, object] = {}
    if isinstance(error, torch.OutOfMemoryError):
        reply["failure"] = "memory", "it ran out of GPU memory"
    with contextlib.suppress(RuntimeError):  # after a kernel's crash, every call to CUDA fails
        free, total = torch.cuda.mem_get_info()
        room = free + torch.cuda.memory_reserved()
        if room < min(promised_bytes, _USABLE_SHARE * total):
            left = f"other processes leave only {room >> 20:,} MiB of the GPU"
            reply["shortage"] = f"{left}: name one that is free"
    return reply
