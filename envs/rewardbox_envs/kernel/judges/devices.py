"""Starting CUDA, launching kernels with it, and telling the time."""

import os
import tempfile
from collections.abc import Callable
from statistics import median
from typing import Any

import torch
import triton

from rewardbox_envs.kernel.judges.replay import Variant

_WARM_UPS = 3
_USABLE_SHARE = 0.9  # of a GPU's memory. The driver and a context take some
_FLUSH_BYTES = 256 << 20  # several times the largest L2 cache


class Gpu:
    """CUDA starts here, which is after the fork, and once this process has its turn."""

    name, is_open = "cuda", False

    def __init__(self, uuid: str) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = uuid
        del os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"]
        torch.cuda.init()
        triton.runtime.driver.reset_active()
        triton.set_allocator(self._allocate)  # for tensor descriptors
        self._flush = self._allocate(_FLUSH_BYTES)
        Gpu.is_open = True

    def describe(self) -> dict[str, Any]:
        """As a task describes its `target`, and as Triton itself sees it."""
        driver = triton.runtime.driver.active
        properties = driver.utils.get_device_properties(driver.get_current_device())
        return {
            "capability": driver.get_current_target().arch,
            "shared_bytes": properties["max_shared_mem"],
            "processors": properties["multiprocessor_count"],
        }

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
    """Set this process up for CUDA, and hide every GPU from it until it makes a `Gpu`."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # or asking whether there is CUDA starts it
    os.environ |= {"HOME": os.getcwd(), "TMPDIR": os.getcwd(), "USER": "rewardbox"}
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    use_a_new_cache()


def use_a_new_cache() -> None:
    folder = tempfile.mkdtemp(dir=os.getcwd())
    triton.knobs.cache.dir = os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder


def set_tf32(*, is_allowed: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = is_allowed


def shortage(promised_bytes: int) -> str | None:
    """After the GPU has run out: whether others had left less than an answer is promised."""
    free, total = torch.cuda.mem_get_info()
    room = free + torch.cuda.memory_reserved()
    if room >= min(promised_bytes, _USABLE_SHARE * total):
        return None
    return f"other processes leave only {room >> 20:,} MiB of the GPU: name one that is free"
