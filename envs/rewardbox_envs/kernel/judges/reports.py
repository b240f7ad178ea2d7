"""What the runner tells the judge about a plan."""

from typing import Any, NamedTuple

STILL_WORKING = "working"  # in the place of a reply, which is yet to come

# A kernel's name, the name of one of its arguments, and `reads` or `writes`.
Use = tuple[str, str, str]
# A kernel's name, a part of it such as an axis or a loop, and a value that the part's counter
# reaches. The part "" stands for the kernel itself.
Part = tuple[str, str, int]


class Ran(NamedTuple):
    """One run of a plan.

    Attributes:
        without_kernels: The outputs with the kernels that compute left out, if that was asked for.
        computes: Whether any kernel did more than copy. It is true unless that was looked into.
        hint: A sentence on what may have made the outputs wrong, or nothing.
        config: The settings that were taken, of those that differ between autotune configs.
        uses: Each, with whether the kernels touched all of that tensor.
    """

    outputs: list[Any]
    without_kernels: list[Any] | None
    computes: bool
    changed_an_input: bool
    wrote_out_of_bounds: bool
    hint: str
    config: str
    uses: list[tuple[Use, bool]]


class Surveyed(NamedTuple):
    """What a plan would do.

    Attributes:
        seconds: About what one run would take to simulate.
        configs: How many runs it takes to try every autotune config.
        shortfalls: The uses that cannot touch all of their tensors, each with a sentence.
    """

    parts: list[Part]
    seconds: float
    configs: int
    shortfalls: list[tuple[Use, str]]
