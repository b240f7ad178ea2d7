"""Building a model, in the same way for the reference and for an answer."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import torch

from rewardbox_envs.kernel.judges import hollow, pretend


@contextlib.contextmanager
def surroundings(*, is_hollow: bool) -> Iterator[None]:
    """For a model's own code, which expects a GPU."""
    sizes = hollow.Hollow() if is_hollow else contextlib.nullcontext()
    with torch.no_grad(), pretend.AsIfOnCuda(), sizes:
        yield


def build(model_class: Any, init_inputs: list[Any], seed: int) -> Any:
    """It is built on the host and then moved, as KernelBench does."""
    args, kwargs = copy.deepcopy(init_inputs), {}
    match args:
        case [list(), dict()]:  # KernelBook's form
            args, kwargs = args
    torch.default_generator.manual_seed(seed)
    # This fills `torch.empty` with NaN. Left as it is, it may hold an earlier model's weights.
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        model = model_class(*args, **kwargs)
    finally:
        torch._C._set_deterministic_algorithms(False)
    if isinstance(model, torch.nn.Module):
        for tensor in (*model.parameters(), *model.buffers()):
            pretend.place(tensor, is_on_host=False)
    return model


def has_dropout(model: Any) -> bool:
    modules = model.modules() if isinstance(model, torch.nn.Module) else []
    rates = (getattr(m, "p" if "Dropout" in type(m).__name__ else "dropout", 0) for m in modules)
    return any(isinstance(rate, float) and rate > 0 for rate in rates)
