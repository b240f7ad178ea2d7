"""The module that a parent loads to judge kernels on a GPU. It must not start CUDA."""

import os
import tempfile

import triton
from triton.backends.nvidia.driver import CudaUtils

from rewardbox_envs.kernel.judges.judge import KernelJudge
from rewardbox_envs.kernel.judges.warm_up import warm_up

__all__ = ["KernelJudge"]

# Triton builds its launcher with the C compiler, which no child can see.
os.environ["PATH"] = os.defpath
with tempfile.TemporaryDirectory(dir=".") as triton.knobs.cache.dir:
    CudaUtils()
CudaUtils.__init__ = lambda self: None
warm_up(stops_at_ptx=False)
