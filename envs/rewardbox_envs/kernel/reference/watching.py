"""What can be learnt of a reference by watching it run on real inputs."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from rewardbox_envs.kernel.exchange import rescalings, wire
from rewardbox_envs.kernel.exchange.rescalings import Rescaling
from rewardbox_envs.kernel.exchange.trials import sample_of

_LONGEST_CHAIN = 12  # of operators that together rescale
_NOISE = 1e-12  # a smaller gradient in float64 is only rounding
_EXTREMES = ("max", "min", "amax", "amin")


class Bounds(TorchDispatchMode):  # type: ignore[misc]
    """Notes dropout, and the bounds of clamps that no value passes."""

    def __init__(self) -> None:
        super().__init__()
        self.drops_out, self.unreached = False, 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = op.overloadpacket.__name__.removesuffix("_")
        self.drops_out |= name in ("bernoulli", "native_dropout")
        if name in ("clamp", "clamp_min", "clamp_max", "hardtanh", "minimum", "maximum"):
            values = args[0]
            for bound in (b for b in args[1:] if b is not None):
                self.unreached += not ((values < bound).any() and (values > bound).any())
        return op(*args, **kwargs or {})


class Rescalings(TorchDispatchMode):  # type: ignore[misc]
    """Notes each that leads from one of its tensors to a later one."""

    def __init__(self, inputs: list[Any]) -> None:
        super().__init__()
        self.found: list[Rescaling] = []
        self._samples: dict[int, list[Any]] = defaultdict(list)  # by their tensors' lengths
        self._note(inputs)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        made = op(*args, **kwargs or {})
        if not op.is_view:
            self._note(made, is_compared=torch.Tag.pointwise in op.tags)
        return made

    def _note(self, value: Any, *, is_compared: bool = False) -> None:
        for tensor in filter(torch.is_floating_point, wire.tensors_in(value)):
            earlier, sample = self._samples[tensor.numel()], sample_of(tensor).cpu().clone()
            near = max(rescalings.NEAR, 4 * torch.finfo(tensor.dtype).eps)
            for each in earlier[-_LONGEST_CHAIN:] if is_compared else ():
                self.found += filter(None, [rescalings.between(each, sample, near)])
            earlier.append(sample)


def elements_needed(call: Callable[[list[Any]], list[Any]], inputs: list[Any]) -> list[int]:
    """For each tensor among the inputs, how many of its elements the outputs depend on."""
    with torch.enable_grad():
        tensors = wire.tensors_in(inputs)
        floats = [tensor.requires_grad_() for tensor in tensors if tensor.is_floating_point()]
        with _AllContend():
            outputs = [output for output in call(inputs) if output.requires_grad]
        weights = [torch.rand_like(output) + 1 for output in outputs]
        torch.autograd.backward(outputs, weights, inputs=floats)
    return [0 if t.grad is None else int((t.grad.abs() > _NOISE).count_nonzero()) for t in tensors]


class _AllContend(TorchFunctionMode):  # type: ignore[misc]
    """Gives a gradient to every element that could have been the largest or the smallest."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        made = function(*args, **kwargs or {})
        is_extreme = getattr(function, "__name__", "") in _EXTREMES
        if not is_extreme or len(given := wire.tensors_in([args, kwargs])) != 1:
            return made
        nothing = (given[0] - given[0].detach()).nan_to_num().sum()
        if isinstance(made, torch.Tensor):
            return made + nothing
        return type(made)([made.values + nothing, made.indices])
