"""Stands in for the GPU under OpenRLHF, which calls `torch.cuda` by name.

DeepSpeed has a CPU accelerator of its own, which $DS_ACCELERATOR chooses.
"""

import importlib
import types

import deepspeed
import ray
import torch
from torch.distributed import device_mesh
from torch.multiprocessing import reductions


class HostDevice(str):
    """OpenRLHF uses the current device as a device, and also as the number in "cuda:N"."""

    def __format__(self, _):
        return "0"


def get_device_properties(device):
    """Each node has one GPU."""
    return types.SimpleNamespace(uuid=ray.get_runtime_context().get_node_id())


def reduce_tensor(tensor):
    """A copy, in the form of a CUDA IPC handle, whose seventh argument is the device's number."""
    return rebuild_tensor, (tensor, *[None] * 6)


def rebuild_tensor(tensor, *_):
    return tensor


def init_device_mesh(device_type, *shape, real=device_mesh.init_device_mesh, **options):
    return real("cpu", *shape, **options)


def initialize(*, config, real=deepspeed.initialize, **options):
    """With torch's AdamW, since DeepSpeed would first compile its own."""
    config["optimizer"]["params"]["torch_adam"] = True
    return real(config=config, **options)


torch.cuda.current_device = lambda: HostDevice("cpu")
torch.cuda.set_device = lambda device: None
torch.cuda.synchronize = lambda: None
torch.cuda.get_device_properties = get_device_properties
reductions.reduce_tensor = reduce_tensor
device_mesh.init_device_mesh = init_device_mesh
deepspeed.initialize = initialize
# DeepSpeed would also compile an all-reduce for shared memory. Without it, gloo does that work.
importlib.import_module("deepspeed.comm.torch").build_shm_op = lambda: None
