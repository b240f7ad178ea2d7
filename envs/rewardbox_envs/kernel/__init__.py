"""Tasks whose answer is a Triton kernel for a PyTorch reference."""

from rewardbox_envs.kernel.kernelbench_files import load_kernelbench
from rewardbox_envs.kernel.task import KernelTask

__all__ = ["KernelTask", "load_kernelbench"]
