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
    (ENVS, "rewardbox_envs.kernel.judges"),
]:
    sys.modules.setdefault(package, types.ModuleType(package))
    sys.modules[package].__path__ = [str(root.joinpath(*package.split(".")))]

chip, launches, tensors = (
    importlib.import_module(f"support.cuda_stand_in.{name}")
    for name in ("chip", "launches", "tensors")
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


def compile_to_nothing(model):
    """Inductor needs a real device. Its first step, which reads the model's Python, does not."""
    with torch._C.DisableTorchFunction():
        assert real_compile(lambda x: x + 1, backend="aot_eager")(torch.ones(1)).item() == 2
    return model


torch.version.cuda = torch.version.cuda or "stand-in"
torch._C._cuda_getCurrentRawStream = lambda device: 0
vars(torch.cuda).update(init=start, Event=Event, synchronize=chip.check)
real_compile, torch.compile = torch.compile, compile_to_nothing
launches.install()

KernelJudge = importlib.import_module("rewardbox_envs.kernel.judges.on_gpu").KernelJudge
sys.modules["rewardbox_envs.kernel.judges.devices"]._FLUSH_BYTES = 1024
# The judge's own clock would see the simulator, and not the chip's time.
sys.modules["rewardbox_envs.kernel.judges.gpu.judge"]._OVERHEAD_MILLISECONDS = math.inf
