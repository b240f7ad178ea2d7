"""Tasks whose answer is a Triton kernel for a PyTorch reference.

Read `task` first. It gives `settings` to a judge through `jobs`, or else asks `kernelgym`, and
`grading` scores the `report` that comes back. `scaling` makes a task's sizes smaller, and
`machine`, `gpus` and `store` look after the machine. None of those imports torch.

The folders run in the sandbox. Start with `judge`, whose children are `reference`, `tracer` and
`runner`. `exchange` is what crosses between them, and `gpu` is what each does otherwise on a GPU.
A warm parent runs each folder's `__init__`, so those hold only a docstring.
"""

from rewardbox_envs.kernel.kernelbench_files import load_kernelbench
from rewardbox_envs.kernel.task import KernelTask

__all__ = ["KernelTask", "load_kernelbench"]
