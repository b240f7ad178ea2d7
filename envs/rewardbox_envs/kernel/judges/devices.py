"""Where tensors live, how kernels are launched there, and how time is told."""

import os
import tempfile
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import torch
import triton

from rewardbox_envs.kernel.judges import interpreter, pretend

_WARM_UPS = 3
_FLUSH_BYTES = 256 << 20  # several times the largest L2 cache


class Cpu:
    name = "cpu"

    def __init__(self, settings: dict[str, Any]) -> None:
        pretend.answer_questions_about(settings["target"])

    def prepare_to_launch(self) -> None:
        interpreter.switch_on()

    def launch(self, kernel: Any, grid: tuple[int, ...], arguments: dict[str, Any]) -> None:
        interpreter.launch(kernel, grid, arguments)

    def synchronize(self) -> None:
        pass

    def milliseconds(self, call: Callable[[], object]) -> float:
        started = time.perf_counter()
        call()
        return (time.perf_counter() - started) * 1000


class Gpu:
    """CUDA starts here, which is after the fork."""

    name = "cuda"

    def __init__(self, settings: dict[str, Any]) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = settings["gpu"]
        torch.cuda.init()
        torch.backends.cudnn.allow_tf32 = False
        self._flush = torch.empty(_FLUSH_BYTES, dtype=torch.uint8, device="cuda")

    def prepare_to_launch(self) -> None:
        use_a_new_cache()

    def launch(self, kernel: Any, grid: tuple[int, ...], arguments: dict[str, Any]) -> None:
        kernel.run(grid=grid, warmup=False, **arguments)

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def milliseconds(self, call: Callable[[], object]) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        self.synchronize()
        self._flush.zero_()
        start.record()
        call()
        end.record()
        self.synchronize()
        return float(start.elapsed_time(end))


Device = Cpu | Gpu


def use_a_new_cache() -> None:
    """Under a name that the answer, which had this folder before, could not have filled."""
    triton.knobs.cache.dir = os.environ["TORCHINDUCTOR_CACHE_DIR"] = tempfile.mkdtemp(
        dir=os.getcwd()
    )


def open_device(settings: dict[str, Any]) -> Device:
    return Gpu(settings) if settings["gpu"] else Cpu(settings)


def latency(
    device: Device, prepare: Callable[[int], object], call: Callable[[], object], runs: int
) -> float:
    """The median milliseconds of `call`. `prepare` is given each run's number, and is not timed."""
    times = []
    for number in range(-_WARM_UPS, runs):
        prepare(number)
        times.append(device.milliseconds(call))
    return median(times[_WARM_UPS:])
