"""A task's inputs at one size, and how near an output must be."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.torch_work import TorchWork, described, shapes_in

_SAMPLED = 256
_PIECE = 1 << 17  # elements, so that the steps of a comparison stay in the processor's cache


@wire.record
class Expected(NamedTuple):
    """One output. An element may be off by its tolerance times (its size + `scale`), plus `slack`.

    Attributes:
        tolerance: A number, or else one for each element.
        outliers: How many elements may be off by `outlier_slack` more.
    """

    exact: Any
    dtype: Any
    tolerance: Any = 0
    scale: float = 0
    slack: float = 0
    outliers: int = 0
    outlier_slack: float = 0

    def __str__(self) -> str:
        return described(self.dtype, self.exact.shape)

    def mismatch(self, actual: Any) -> str | None:
        """For an output of the right shape. It never says what was expected."""
        is_near = self._are_near(actual, _in_pieces, self.slack)
        if is_near.all():
            return None
        wrong = len(is_near) - int(is_near.count_nonzero())
        widest = self.slack + self.outlier_slack
        if wrong <= self.outliers and self._are_near(actual, _in_pieces, widest).all():
            return None
        nans = int(actual.isnan().count_nonzero())
        unset = f", and {nans:,} are NaN or were never written" if nans else ""
        first = tuple(map(int, np.unravel_index(int(is_near.byte().argmin()), actual.shape)))
        place = f", the first at {first}" if first and wrong < actual.numel() else ""
        return f"{wrong:,} of {actual.numel():,} values are off{place}{unset}"

    def looks_wrong(self, actual: Any) -> bool:
        widest = self.slack + self.outlier_slack
        return not self._are_near(actual, lambda tensor: [sample_of(tensor)], widest).all()

    def _are_near(self, actual: Any, pieces_of: Callable[[Any], Any], slack: float) -> Any:
        def are_near(actual: Any, exact: Any, tolerance: Any = self.tolerance) -> Any:
            actual = actual.to(exact.dtype)
            if not self.dtype.is_floating_point:
                return actual == exact
            return (actual - exact).abs_() <= exact.abs() * tolerance + (
                self.scale * tolerance + slack
            )

        tensors = wire.tensors_in([actual, self.exact, self.tolerance])
        return torch.cat([*map(are_near, *map(pieces_of, tensors))])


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
        given = [described(output.dtype, output.shape) for output in outputs]
        return misshapen(given, [*map(str, self.expected)])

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
        outputs: The reference's types and shapes, if it is one.
    """

    values: tuple[int, ...] | None
    model: dict[str, Any]
    calls: list[dict[str, Any]]
    work: TorchWork | None
    trials: list[Trial]
    outputs: Sequence[str] = ()

    def __str__(self) -> str:
        shapes = [str(tuple(shape)) for shape in shapes_in(self.calls[0]["layout"])]
        return f"inputs of shape {', '.join(shapes[:4])}"


def misshapen(given: Sequence[str], wanted: Sequence[str]) -> str | None:
    if len(given) != len(wanted):
        return f"it gives {len(given)} tensors, and not {len(wanted)}"
    pairs = zip(given, wanted, strict=True)
    return next((f"it gives {one}, and not {other}" for one, other in pairs if one != other), None)


def nearly_equal(a: Any, b: Any) -> bool:
    """Loosely: whether two runs computed the same thing."""
    a, b = a.double(), b.double()
    return bool(((a - b).abs() <= 0.02 * (b.abs() + b.abs().mean())).all())


def are_equal(outputs: list[Any], others: list[Any]) -> bool:
    """Exactly, with NaN equal to itself."""

    def is_equal(a: Any, b: Any) -> bool:
        return bool(torch.allclose(a.double(), b.double(), 0, 0, equal_nan=True))

    return len(outputs) == len(others) and all(
        a.shape == b.shape and is_equal(sample_of(a), sample_of(b)) and is_equal(a, b)
        for a, b in zip(outputs, others, strict=True)
    )


def sample_of(tensor: Any) -> Any:
    return tensor.flatten()[:: tensor.numel() // _SAMPLED | 1]


def _in_pieces(tensor: Any) -> Any:
    return tensor.flatten().split(_PIECE)
