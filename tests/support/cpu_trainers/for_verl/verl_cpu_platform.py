"""Stands in for the GPU, as one of verl's platforms. $VERL_USE_EXTERNAL_MODULES names it.

It stays a kind of CUDA platform, so that verl still reserves Ray's GPUs, which are only declared.
"""

import os

import torch
from verl.plugin.platform import set_platform
from verl.plugin.platform.platform_cuda import PlatformCUDA


class HostAsDevice:
    """What verl calls on `torch.cuda`. The rest is `torch.cpu`'s, or else an error."""

    get_rng_state = staticmethod(torch.get_rng_state)
    set_rng_state = staticmethod(torch.set_rng_state)

    def __getattr__(self, name):
        return getattr(torch.cpu, name)

    def is_available(self):
        return False

    def get_device_name(self, device=None):
        return "CPU"

    def empty_cache(self):
        pass

    def mem_get_info(self, device=None):
        page = os.sysconf("SC_PAGESIZE")
        return os.sysconf("SC_AVPHYS_PAGES") * page, os.sysconf("SC_PHYS_PAGES") * page

    def memory_allocated(self, device=None):
        return 0

    memory_reserved = max_memory_allocated = max_memory_reserved = memory_allocated


class CpuPlatform(PlatformCUDA):
    device_name = "cpu"
    device_module = HostAsDevice()

    def communication_backend_name(self):
        return "gloo"

    def current_device(self):
        return "cpu"

    def set_device(self, device_index):
        pass

    def synchronize(self, device_index=None):
        pass

    def empty_cache(self):
        pass

    def set_allocator_settings(self, settings):
        pass


def init_process_group(backend=None, *, real=torch.distributed.init_process_group, **options):
    """verl names a backend for the host and one for the device, and here those are the same."""
    real(",".join(dict.fromkeys(backend.split(","))), **options)


set_platform(CpuPlatform())
torch.distributed.init_process_group = init_process_group
os.environ["VERL_ENGINE_DEVICE"] = "cuda"  # verl looks its FSDP engine up by the device's name
