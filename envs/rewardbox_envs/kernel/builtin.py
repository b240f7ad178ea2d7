"""The built-in kernel tasks. Each file in `problems/` holds a task and then its reference."""

import functools
from collections.abc import Callable
from importlib import resources

from rewardbox_envs.kernel.task import KernelTask

_PROBLEMS = resources.files(__package__) / "problems"
_TRITON_IMPORTS = "import triton\nimport triton.language as tl\n"


def __getattr__(name: str) -> Callable[..., KernelTask]:
    if not (_PROBLEMS / f"{name}.py").is_file():
        raise AttributeError(name)
    return functools.partial(_make, name)


def _make(name: str, seed: int = 0) -> KernelTask:
    source = (_PROBLEMS / f"{name}.py").read_text()
    docstring, _, code = source.partition("\n")
    task, mark, answer = code.partition("@triton")
    return KernelTask(
        name=f"triton_{name}",
        task=docstring.strip('"'),
        code=task.replace(_TRITON_IMPORTS, "").strip() + "\n",
        reference=f"import torch\n{_TRITON_IMPORTS}from torch import nn\n\n\n{mark}{answer}",
        seed=seed,
    )
