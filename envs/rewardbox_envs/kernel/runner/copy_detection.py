"""Telling a kernel that computes from one that only copies, by what it did to its tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from rewardbox_envs.kernel.exchange import rescalings, wire
from rewardbox_envs.kernel.exchange.rescalings import NEAR, Rescaling
from rewardbox_envs.kernel.runner.replay import Variant

_SAME = {"rtol": NEAR, "atol": 1e-12, "equal_nan": True}


class Watch:
    """Made before a launch, and asked after it."""

    def __init__(self, variant: Variant) -> None:
        self._tensors = wire.tensors_in([variant.arguments, variant.pointed])
        self._before = [*map(_values_of, self._tensors)]

    def changes(self) -> int:
        """How many elements are not as they were."""
        pairs = zip(map(_values_of, self._tensors), self._before, strict=True)
        return sum(int((~torch.isclose(a, b, 0, 0, equal_nan=True)).sum()) for a, b in pairs)

    def computed(self, wanted: Sequence[Rescaling]) -> list[Any]:
        """The tensors that got anything but the values of an argument, in any order.

        Nor does a rescaling count, such as a change of sign, unless it is a wanted one.
        """
        found = []
        for tensor, old in zip(self._tensors, self._before, strict=True):
            new = _values_of(tensor)
            changed = new[~torch.isclose(new, old, **_SAME)]
            near = max(NEAR, torch.finfo(tensor.dtype).eps if tensor.is_floating_point() else 0)
            if len(changed) and not any(self._is_copy(v, near, wanted) for v in (changed, new)):
                found.append(tensor)
        return found

    def as_copies(self, computed: list[Any]) -> list[tuple[Any, Any]]:
        """Each with the first tensor that was set beforehand and is as large, if there is one."""
        pairs = zip(self._tensors, self._before, strict=True)
        given = [tensor for tensor, old in pairs if not old.isnan().any()]
        found = ((to, [t for t in given if t.numel() == to.numel()]) for to in computed)
        return [(to, alike[0]) for to, alike in found if alike]

    def _is_copy(self, values: Any, near: float, wanted: Sequence[Rescaling]) -> bool:
        alike = [old.sort().values for old in self._before if len(old) == len(values)]
        in_order = values.sort().values if alike else values
        if any(torch.allclose(in_order, old, **_SAME) for old in alike):
            return True
        ways = (way for old in alike for way in (old, old.flip(0)))
        found = [*filter(None, (rescalings.between(way, in_order, near) for way in ways))]
        return bool(found) and not any(each.is_like(other) for each in found for other in wanted)


def is_one_of(output: Any, tensors: list[Any]) -> bool:
    """Whether one of the tensors holds nearly the output's values, in the same order."""
    alike = [tensor.flatten().double() for tensor in tensors if tensor.numel() == output.numel()]
    if not alike:  # this is asked after each of a plan's operators
        return False
    values = output.flatten().double()
    slack = NEAR * float(values.abs().mean().nan_to_num(0, 0))
    return any(torch.allclose(values, each, NEAR, slack) for each in alike)


def _values_of(tensor: Any) -> Any:
    return tensor.flatten().double().clone()
