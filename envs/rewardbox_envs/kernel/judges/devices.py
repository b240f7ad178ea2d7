"""Where tensors live, how kernels are launched there, and how time is told."""

import os
import tempfile
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import torch
import triton
import triton.language as tl

from rewardbox.sandbox.judging import CHANNEL
from rewardbox_envs.kernel.judges import pretend, wire
from rewardbox_envs.kernel.judges.lowering import Lowerer
from rewardbox_envs.kernel.judges.replay import Variant
from rewardbox_envs.kernel.judges.simulator.footprints import Footprints
from rewardbox_envs.kernel.judges.simulator.simulation import Simulation

STILL_WORKING = "working"

_WARM_UPS = 3
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 0.2
_USABLE_SHARE = 0.9  # of a GPU's memory. The driver and a context take some
_FLUSH_BYTES = 256 << 20  # several times the largest L2 cache


@triton.jit
def _count(numbers):  # type: ignore[no-untyped-def]
    tl.store(numbers + tl.arange(0, 4), tl.arange(0, 4))


class Cpu:
    """The simulator."""

    name, guard_bytes = "cpu", 0

    def __init__(self, settings: dict[str, Any]) -> None:
        pretend.answer_questions_about(settings["target"])
        self._lowerer, self._last_sign = Lowerer({}), time.monotonic()

    def prepare_to_launch(self) -> None:
        pass

    def launch(
        self,
        variant: Variant,
        simulation: Simulation | None = None,
        footprints: Footprints | None = None,
    ) -> None:
        simulation = simulation or self._lowerer.simulation_of(variant)
        simulation.run(footprints or Footprints(), self._give_a_sign)

    def _give_a_sign(self) -> None:
        if time.monotonic() > self._last_sign + _SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self._last_sign = time.monotonic()
            wire.send(CHANNEL, STILL_WORKING)

    def synchronize(self) -> None:
        pass

    def milliseconds(self, call: Callable[[], object]) -> float:
        started = time.perf_counter()
        call()
        return (time.perf_counter() - started) * 1000


class Gpu:
    """CUDA starts here, which is after the fork."""

    name, guard_bytes = "cuda", 16 << 10

    def __init__(self, settings: dict[str, Any]) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = settings["gpu"]
        os.environ |= {"HOME": os.getcwd(), "TMPDIR": os.getcwd(), "USER": "rewardbox"}
        os.environ["CUDA_CACHE_DISABLE"] = "1"
        torch.cuda.init()
        torch.backends.cudnn.allow_tf32 = False
        self._flush = torch.empty(_FLUSH_BYTES, dtype=torch.uint8, device=self.name)

    def prepare_to_launch(self) -> None:
        """Build and launch a kernel of ours, so that no answer is the first to find a fault."""
        use_a_new_cache()
        numbers = torch.zeros(4, dtype=torch.int32, device=self.name)
        self.launch(Variant(_count, (1,), {"numbers": numbers}))
        if numbers.tolist() != [0, 1, 2, 3]:
            raise RuntimeError("a kernel of ours gave the wrong values")

    def launch(self, variant: Variant, *for_the_simulator: object) -> None:
        variant.kernel.run(grid=variant.grid, warmup=False, **variant.arguments)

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
    folder = tempfile.mkdtemp(dir=os.getcwd())
    triton.knobs.cache.dir = os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder


def shortage(promised_bytes: int) -> str | None:
    """After the GPU has run out: whether others had left less than an answer is promised."""
    free, total = torch.cuda.mem_get_info()
    room = free + torch.cuda.memory_reserved()
    if room >= min(promised_bytes, _USABLE_SHARE * total):
        return None
    return f"other processes leave only {room >> 20:,} MiB of the GPU: name one that is free"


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
