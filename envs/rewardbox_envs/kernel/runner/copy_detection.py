"""Telling a kernel that computes from one that only copies, by what it did to its tensors."""

from typing import Any

import torch

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.runner.replay import Variant

# A product with 1.000001 is still a copy.
_NEAR = 1e-5
_SAME = {"rtol": _NEAR, "atol": 1e-12, "equal_nan": True}


def snapshot(variant: Variant) -> list[Any]:
    tensors = wire.tensors_in([variant.arguments, variant.pointed])
    return [tensor.flatten().double().clone() for tensor in tensors]


def has_computed(variant: Variant, before: list[Any]) -> bool:
    """Whether it wrote anything but the values of one of its arguments, in any order."""
    for old, new in zip(before, snapshot(variant), strict=True):
        changed = new[~torch.isclose(new, old, **_SAME)]
        if len(changed) and not any(_is_among(values, before) for values in (changed, new)):
            return True
    return False


def is_one_of(output: Any, tensors: list[Any]) -> bool:
    """Whether one of the tensors holds nearly the output's values, in the same order."""
    values = output.flatten().double()
    alike = (tensor.flatten().double() for tensor in tensors if tensor.numel() == len(values))
    slack = _NEAR * float(values.abs().mean().nan_to_num(0, 0))
    return any(torch.allclose(values, each, _NEAR, slack) for each in alike)


def _is_among(values: Any, tensors: list[Any]) -> bool:
    alike = [tensor for tensor in tensors if len(tensor) == len(values)]
    in_order = values.sort().values if alike else values
    return any(torch.allclose(in_order, tensor.sort().values, **_SAME) for tensor in alike)
