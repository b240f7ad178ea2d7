"""The built-in kernel tasks: a function for each file in `problems/`."""

import functools
from collections.abc import Callable

from rewardbox_envs.kernel import problem_files
from rewardbox_envs.kernel.task import KernelTask


def __getattr__(name: str) -> Callable[..., KernelTask]:
    if not problem_files.exists(name):
        raise AttributeError(name)
    return functools.partial(_make, name)


def _make(name: str, seed: int = 0) -> KernelTask:
    return KernelTask(**problem_files.fields(name), seed=seed)
