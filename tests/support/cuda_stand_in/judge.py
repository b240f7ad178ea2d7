"""The real GPU judge, with torch's CUDA half replaced, so that either of its builds will do."""

import importlib
import math
import os
import sys
import types
from pathlib import Path

import torch

TESTS = Path(__file__).parents[2]
ENVS = TESTS.parent / "envs"

# A parent is given only the packages on the way to its judge's module, so these are added.
for root, package in [
    (TESTS, "support"),
    (TESTS, "support.cuda_stand_in"),
    (ENVS, "rewardbox_envs"),
    (ENVS, "rewardbox_envs.kernel"),
]:
    sys.modules.setdefault(package, types.ModuleType(package))
    sys.modules[package].__path__ = [str(root.joinpath(*package.split(".")))]

chip, inductor, launches, tensors = (
    importlib.import_module(f"support.cuda_stand_in.{name}")
    for name in ("chip", "inductor", "launches", "tensors")
)


class Event:
    def __init__(self, enable_timing):
        assert enable_timing

    def record(self):
        self.seconds = chip.clock

    def elapsed_time(self, end):
        return (end.seconds - self.seconds) * 1000


def start():
    if not os.environ["CUDA_VISIBLE_DEVICES"].startswith("GPU-"):
        raise RuntimeError("No CUDA GPUs are available")
    chip.start()
    torch.cuda.is_available = lambda: True
    torch.cuda.current_device = lambda: 0
    torch.cuda.get_device_capability = lambda device=None: (9, 0)
    torch.backends.cudnn.is_acceptable = lambda tensor: False
    tensors.OnADevice().__enter__()


torch.version.cuda = torch.version.cuda or "stand-in"
torch._C._cuda_getCurrentRawStream = lambda device: 0
vars(torch.cuda).update(init=start, Event=Event, synchronize=chip.check)
torch.cuda.memory_reserved = lambda: 1 << 28
torch.cuda.mem_get_info = lambda: (79 << 30, 80 << 30)
torch.compile = inductor.stand_in_for_compile
launches.install()

GpuJudge = importlib.import_module("rewardbox_envs.kernel.gpu.on_gpu").GpuJudge
sys.modules["rewardbox_envs.kernel.gpu.device"]._FLUSH_BYTES = 1024
# The judge's own clock would see the simulator, and not the chip's time.
sys.modules["rewardbox_envs.kernel.gpu.judge"]._OVERHEAD_MILLISECONDS = math.inf
