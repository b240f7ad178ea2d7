"""Building a model, in the same way for the reference and for an answer."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import torch

from rewardbox_envs.kernel.exchange import dataless_tensors
from rewardbox_envs.kernel.tracer import fake_cuda


@contextlib.contextmanager
def surroundings(*, is_dataless: bool) -> Iterator[None]:
    """For a model's own code, which expects a GPU."""
    sizes = dataless_tensors.Dataless() if is_dataless else contextlib.nullcontext()
    with torch.no_grad(), fake_cuda.AsIfOnCuda(), sizes:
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
            fake_cuda.place(tensor, is_on_host=False)
    return model


def has_dropout(model: Any) -> bool:
    modules = model.modules() if isinstance(model, torch.nn.Module) else []
    rates = (getattr(m, "p" if _is_a_dropout(m) else "dropout", 0) for m in modules)
    return any(isinstance(rate, float) and rate > 0 for rate in rates)


def _is_a_dropout(module: Any) -> bool:
    """One of torch's layers, or a task's own that has a rate `p` and asks for the mode."""
    code = getattr(getattr(module, "forward", None), "__code__", None)
    names = code.co_names if code else ()
    return isinstance(module, torch.nn.modules.dropout._DropoutNd) or {"p", "training"} <= {*names}
