"""The same, on a GPU where a plan's buffers never fit. Neighbours hold it if nvidia-uvm says so."""

import importlib
import os
from pathlib import Path

import torch

from support.cuda_stand_in.judge import GpuJudge

__all__ = ["GpuJudge"]

# Its packages exist only once the judge above has been imported.
runner = importlib.import_module("rewardbox_envs.kernel.runner.child")

TOTAL_BYTES = 80 << 30
NEIGHBOURS = Path(os.environ["LD_LIBRARY_PATH"].partition(":")[0], "nvidia-uvm")
Replay = runner.Replay


def replay(plan, *rest):
    # The self-test's kernel is small enough, and so are buffers without data.
    if "def k(" in plan["kernels"][0]["source"] and "cuda" in rest:
        raise torch.OutOfMemoryError("CUDA out of memory")
    return Replay(plan, *rest)


runner.Replay = replay
torch.cuda.mem_get_info = lambda: (1 << 20 if NEIGHBOURS.read_text() else 79 << 30, TOTAL_BYTES)
