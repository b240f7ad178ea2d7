"""What a warm parent does once, so that no child has to."""

import os
import tempfile

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import compiler
from triton.compiler import ASTSource

from rewardbox_envs.kernel.tracer import models, operations
from rewardbox_envs.kernel.tracer.plan import Plan


def _kernel(x):  # type: ignore[no-untyped-def]
    tl.store(x, tl.sum(tl.exp(tl.load(x + tl.arange(0, 32)))))


def warm_up(*, stops_at_ptx: bool) -> None:
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # or asking whether there is CUDA starts it
    torch.set_num_threads(1)  # a fork hangs once torch has started its threads
    # As in torch, a product of float32 is not rounded to TF32 unless the code asks for that.
    triton.knobs.language.fp32_default = "ieee"
    for name in ("ptxas", "ptxas_blackwell"):  # the variable that chose it will be cleared
        setattr(triton.knobs.nvidia, name, getattr(triton.knobs.nvidia, name).path)
    if stops_at_ptx:
        compiler.CUDABackend.make_cubin = lambda *_: b""
    with tempfile.TemporaryDirectory(dir=".") as triton.knobs.cache.dir:
        for capability in (80, 90):  # each has its own assembler, whose version is asked once
            source = ASTSource(triton.jit(_kernel), {"x": "*fp32"})
            triton.compile(source, target=GPUTarget("cuda", capability, 32))
    for capability in (86, 89, 100, 120):
        compiler.get_ptxas_version(capability)
    given = torch.rand(2, 2)
    with models.surroundings(is_dataless=True), operations.recording(Plan([given], [])):
        torch.nn.Linear(2, 2)(given).relu().sum()
