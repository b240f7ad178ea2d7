"""A task's inputs at one size, and how near an output must be."""

from typing import Any, NamedTuple

import numpy as np

from rewardbox_envs.kernel.judges.work import Work, shapes_in


class Expected(NamedTuple):
    exact: Any
    dtype: Any
    tolerance: float  # the error allowed is this share of an element,
    slack: float  # and this much more

    def mismatch(self, actual: Any) -> str | None:
        """It never says what was expected."""
        if actual.shape != self.exact.shape or actual.dtype != self.dtype:
            wanted = f"{self.dtype} of shape {tuple(self.exact.shape)}"
            return f"it gives {actual.dtype} of shape {tuple(actual.shape)}, and not {wanted}"
        actual = actual.to(self.exact.dtype)
        is_near = actual == self.exact
        if self.dtype.is_floating_point:
            is_near = (actual - self.exact).abs_() <= self.exact.abs() * self.tolerance + self.slack
        if wrong := int((~is_near).sum()):
            nans = int(actual.isnan().sum())
            unset = f", and {nans:,} are NaN or were never written" if nans else ""
            first = tuple(map(int, np.unravel_index(int(is_near.byte().argmin()), actual.shape)))
            place = f", the first at {first}" if first and wrong < actual.numel() else ""
            return f"{wrong:,} of {actual.numel():,} values are off{place}{unset}"
        return None


class Trial(NamedTuple):
    layout: Any
    memories: list[Any]
    expected: list[Expected]
    changes_its_inputs: bool

    @property
    def size(self) -> int:
        """The bytes of its inputs and outputs."""
        return sum(map(len, self.memories)) + sum(int(e.exact.nbytes) for e in self.expected)

    def mismatch(self, outputs: list[Any]) -> str | None:
        if len(outputs) != len(self.expected):
            return f"it gives {len(outputs)} tensors, and not {len(self.expected)}"
        return next(filter(None, map(Expected.mismatch, self.expected, outputs)), None)


class Size(NamedTuple):
    """The task with one choice of its sizes.

    Attributes:
        values: The choice, or `None` for the task's code as it was given.
        model: The arguments of the tracer's `build`.
        calls: For each call, those of its `call`.
        work: The reference's, if it can be followed without data.
        trials: One for each call, unless this is only an outline.
    """

    values: list[int] | None
    model: dict[str, Any]
    calls: list[dict[str, Any]]
    work: Work | None
    trials: list[Trial]

    def __str__(self) -> str:
        shapes = [str(tuple(shape)) for shape in shapes_in(self.calls[0]["layout"])]
        return f"inputs of shape {', '.join(shapes[:4])}"


def read_size(fields: list[Any]) -> Size:
    """A size that has crossed from the reference's process, as plain tuples."""
    values, model, calls, work, trials = fields
    read = [
        Trial(layout, memories, [Expected(*each) for each in expected], changes_its_inputs)
        for layout, memories, expected, changes_its_inputs in trials
    ]
    return Size(values, model, calls, work and Work(*work), read)


def nearly_equal(a: Any, b: Any) -> bool:
    """Loosely: whether two runs computed the same thing."""
    a, b = a.double(), b.double()
    return bool(((a - b).abs() <= 0.02 * (b.abs() + b.abs().mean())).all())
