"""The module that a parent loads to judge kernels on a GPU. It must not start CUDA."""

import ctypes
import os
import tempfile

import torch
import triton
from triton.backends.nvidia.driver import CudaUtils

from rewardbox.sandbox.judging import MachineUnfit
from rewardbox_envs.kernel.gpu import driver_link
from rewardbox_envs.kernel.gpu.judge import GpuJudge
from rewardbox_envs.kernel.judge.warm_up import warm_up

__all__ = ["GpuJudge"]


def _require_cuda() -> None:
    if not torch.version.cuda:
        raise MachineUnfit(
            f"torch {torch.__version__} is built without CUDA. Install its CUDA build, or leave "
            "out `devices` to check kernels on the CPU."
        )
    try:
        ctypes.CDLL(os.path.join(triton.knobs.nvidia.libcuda_path or "", "libcuda.so.1"))
    except OSError as error:
        raise MachineUnfit(
            f"NVIDIA's driver library cannot be loaded ({error}). Add its folder to "
            "LD_LIBRARY_PATH, or start the container with `--gpus all`."
        ) from None


def _build_with_the_c_compiler() -> None:
    """No child can see the compiler, so all that Triton would build with it is built here."""
    os.environ.setdefault("PATH", os.defpath)
    try:
        # Beside the scratch folder, since a deleted file that is mapped from there counts as disk.
        with tempfile.TemporaryDirectory(dir="..") as triton.knobs.cache.dir:
            CudaUtils()
            driver_link.build_once()
    except Exception as error:  # Triton has no one type for it
        raise MachineUnfit(
            "Triton could not build its link to the driver. It needs a C compiler on PATH or in "
            "CC, Python's headers (Debian's gcc and python3-dev), and a TMPDIR that is not "
            f"mounted noexec. It said: {error}"
        ) from None
    CudaUtils.__init__ = lambda self: None


_require_cuda()
_build_with_the_c_compiler()
triton.knobs.nvidia.libdevice_path = triton.knobs.nvidia.libdevice_path  # it outlasts its variable
warm_up(stops_at_ptx=False)
