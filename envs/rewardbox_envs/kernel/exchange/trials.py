"""A task's inputs at one size, and how near an output must be."""

from typing import Any, NamedTuple

import numpy as np
import torch

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.torch_work import TorchWork, shapes_in

_SAMPLED = 256
_PIECE = 1 << 17  # elements, so that the steps of a comparison stay in the processor's cache


@wire.record
class Expected(NamedTuple):
    exact: Any
    dtype: Any
    tolerance: float  # the error allowed is this share of an element,
    slack: float  # and this much more

    def misshapen(self, actual: Any) -> str | None:
        if actual.shape == self.exact.shape and actual.dtype == self.dtype:
            return None
        wanted = f"{self.dtype} of shape {tuple(self.exact.shape)}"
        return f"it gives {actual.dtype} of shape {tuple(actual.shape)}, and not {wanted}"

    def mismatch(self, actual: Any) -> str | None:
        """For an output of the right shape. It never says what was expected."""
        pieces = (tensor.flatten().split(_PIECE) for tensor in (actual, self.exact))
        is_near = torch.cat([*map(self._are_near, *pieces)])
        if is_near.all():
            return None
        wrong = len(is_near) - int(is_near.count_nonzero())
        nans = int(actual.isnan().count_nonzero())
        unset = f", and {nans:,} are NaN or were never written" if nans else ""
        first = tuple(map(int, np.unravel_index(int(is_near.byte().argmin()), actual.shape)))
        place = f", the first at {first}" if first and wrong < actual.numel() else ""
        return f"{wrong:,} of {actual.numel():,} values are off{place}{unset}"

    def looks_wrong(self, actual: Any) -> bool:
        return not self._are_near(_sample(actual), _sample(self.exact)).all()

    def _are_near(self, actual: Any, exact: Any) -> Any:
        actual = actual.to(exact.dtype)
        if not self.dtype.is_floating_point:
            return actual == exact
        return (actual - exact).abs_() <= exact.abs() * self.tolerance + self.slack


@wire.record
class Trial(NamedTuple):
    layout: Any
    memories: list[Any]
    expected: list[Expected]
    changes_its_inputs: bool

    @property
    def nbytes(self) -> int:
        """The bytes of its inputs and outputs."""
        return sum(map(len, self.memories)) + sum(int(e.exact.nbytes) for e in self.expected)

    def misshapen(self, outputs: list[Any]) -> str | None:
        if len(outputs) != len(self.expected):
            return f"it gives {len(outputs)} tensors, and not {len(self.expected)}"
        return next(filter(None, map(Expected.misshapen, self.expected, outputs)), None)

    def mismatch(self, outputs: list[Any]) -> str | None:
        mismatches = filter(None, map(Expected.mismatch, self.expected, outputs))
        return self.misshapen(outputs) or next(mismatches, None)

    def looks_wrong(self, outputs: list[Any]) -> bool:
        """From a few of the values. Whenever it does, there is a `mismatch`."""
        by_values = map(Expected.looks_wrong, self.expected, outputs)
        return bool(self.misshapen(outputs)) or any(by_values)


@wire.record
class Size(NamedTuple):
    """The task with one choice of its sizes.

    Attributes:
        values: The choice, or `None` for the task's code as it was given.
        model: The arguments of the tracer's `build`.
        calls: For each call, those of its `call`.
        work: The reference's, if it can be followed without data.
        trials: One for each call, unless this is only an outline.
    """

    values: tuple[int, ...] | None
    model: dict[str, Any]
    calls: list[dict[str, Any]]
    work: TorchWork | None
    trials: list[Trial]

    def __str__(self) -> str:
        shapes = [str(tuple(shape)) for shape in shapes_in(self.calls[0]["layout"])]
        return f"inputs of shape {', '.join(shapes[:4])}"


def nearly_equal(a: Any, b: Any) -> bool:
    """Loosely: whether two runs computed the same thing."""
    a, b = a.double(), b.double()
    return bool(((a - b).abs() <= 0.02 * (b.abs() + b.abs().mean())).all())


def are_equal(outputs: list[Any], others: list[Any]) -> bool:
    """Exactly, with NaN equal to itself."""

    def is_equal(a: Any, b: Any) -> bool:
        return bool(torch.allclose(a.double(), b.double(), 0, 0, equal_nan=True))

    return len(outputs) == len(others) and all(
        a.shape == b.shape and is_equal(_sample(a), _sample(b)) and is_equal(a, b)
        for a, b in zip(outputs, others, strict=True)
    )


def _sample(tensor: Any) -> Any:
    return tensor.flatten()[:: tensor.numel() // _SAMPLED | 1]
