"""`torch.compile`, as far as it can go without a GPU.

In the sandbox, Dynamo really reads the model, and Inductor builds a small graph's kernels for CUDA.
Those cannot be run, so the model that is timed stays as it was.
"""

from pathlib import Path
from types import SimpleNamespace

import torch

_PROPERTIES = SimpleNamespace(
    name="Stand-in",
    major=9,
    minor=0,
    multi_processor_count=114,
    regs_per_multiprocessor=65536,
    max_threads_per_multi_processor=2048,
    warp_size=32,
    total_memory=80 << 30,
    L2_cache_size=50 << 20,
    shared_memory_per_block_optin=232448,
    shared_memory_per_multiprocessor=233472,
    gcnArchName="",
)
_compile = torch.compile


def stand_in_for_compile(model):
    has_compiled = False

    def call(*inputs):
        nonlocal has_compiled
        if not has_compiled:
            with torch.overrides._pop_mode_temporarily():  # so its tensors show as the host's
                _answer_for_cuda()
                _compile(model, backend="eager")(*inputs)
                _build_kernels()
            has_compiled = True
        return model(*inputs)

    return call


def _build_kernels():
    from torch._inductor.compile_fx import compile_fx
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    with FakeTensorMode(shape_env=ShapeEnv()):
        given = torch.empty(64, 300, device="cuda")
        graph = make_fx(lambda x: (torch.mm(x, x.t()).relu().softmax(1).sum(1),))(given)
    needing_a_device = "use_static_cuda_launcher", "use_joint_graph_passes", "pattern_matcher"
    compile_fx(graph, [given], config_patches=dict.fromkeys(needing_a_device, False))
    assert any(Path.cwd().rglob("triton_*.cubin"))


def _answer_for_cuda():
    from torch._dynamo.device_interface import CudaInterface
    from torch._subclasses import fake_tensor

    replies = {"get_device_properties": _PROPERTIES, "current_device": 0, "device_count": 1}
    replies |= {"get_device_name": _PROPERTIES.name, "get_rng_state": torch.zeros(1)}
    replies |= dict.fromkeys(["set_rng_state", "synchronize", "_lazy_init", "is_initialized"])
    replies |= dict.fromkeys(["exchange_device", "maybe_exchange_device"], 0)
    replies |= dict.fromkeys(["_exchange_device", "_maybe_exchange_device"], 0)
    for name, reply in replies.items():
        setattr(torch.cuda, name, lambda *_, reply=reply, **__: reply)
        setattr(CudaInterface, name, staticmethod(getattr(torch.cuda, name)))
    fake_tensor.init_gpu_context = lambda device: None
    torch.accelerator.is_available = lambda: False
    torch._C._ensureCUDADeviceGuardSet()
