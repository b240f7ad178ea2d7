"""The real GPU judge, with torch's CUDA half replaced, so that its CPU build will do."""

import ctypes
import importlib
import sys
import time
import types
from pathlib import Path

import torch

ENVS = Path(__file__).parents[3] / "envs"
driver = ctypes.CDLL("libcuda.so.1")


class Event:
    def __init__(self, enable_timing):
        pass

    def record(self):
        self.seconds = time.perf_counter()

    def elapsed_time(self, end):
        return (end.seconds - self.seconds) * 1000


def start():
    if code := driver.cuInit(0):
        raise RuntimeError(f"cuInit gave {code}")


torch.version.cuda = "stand-in"
torch._C._cuda_getCurrentRawStream = lambda device: 0
vars(torch.cuda).update(
    init=start,
    Event=Event,
    is_available=lambda: True,
    current_device=lambda: 0,
    get_device_capability=lambda device=None: (9, 0),
    synchronize=lambda: None,
    empty_cache=lambda: None,
)

# A parent is given only the packages on the way to its judge's module, so these are added.
for package in ("rewardbox_envs", "rewardbox_envs.kernel", "rewardbox_envs.kernel.judges"):
    sys.modules[package] = types.ModuleType(package)
    sys.modules[package].__path__ = [str(ENVS.joinpath(*package.split(".")))]

KernelJudge = importlib.import_module("rewardbox_envs.kernel.judges.on_gpu").KernelJudge
devices = importlib.import_module("rewardbox_envs.kernel.judges.devices")
devices.Gpu.name, devices._FLUSH_BYTES = "cpu", 1024
