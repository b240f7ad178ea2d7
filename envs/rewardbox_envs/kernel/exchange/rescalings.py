"""Maps of the form `slope * x + offset`, which are too slight to be work unless a task asks."""

import math
from typing import Any, NamedTuple

import torch

from rewardbox_envs.kernel.exchange import wire

NEAR = 1e-5  # a product with 1.000001 is still a copy

_FEWEST_VALUES = 4  # any two points lie on a line


@wire.record
class Rescaling(NamedTuple):
    slope: float
    offset: float

    def is_like(self, other: "Rescaling") -> bool:
        pairs = zip(self, other, strict=True)
        return all(math.isclose(a, b, rel_tol=0.02, abs_tol=1e-4) for a, b in pairs)


def between(old: Any, new: Any, near: float = NEAR) -> Rescaling | None:
    """The one that takes each old value to the new one in its place, if there is one."""
    old, new = old.double(), new.double()
    if len(old.unique()) < _FEWEST_VALUES:
        return None
    centred = old - old.mean()
    slope = float((centred * new).sum() / centred.square().sum())
    offset = float(new.mean() - slope * old.mean())
    fits = torch.allclose(slope * old + offset, new, near, near * float(new.std().nan_to_num()))
    return Rescaling(slope, offset) if fits else None
