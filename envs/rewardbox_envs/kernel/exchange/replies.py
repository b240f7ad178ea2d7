"""What the reference tells the judge about a task, and the runner about a plan."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.rescalings import Rescaling
from rewardbox_envs.kernel.exchange.trials import Size
from rewardbox_envs.kernel.targets import Target

STILL_WORKING = "working"  # in the place of a reply, which is yet to come

# A kernel's name, the name of one of its arguments, and `reads` or `writes`.
Use = tuple[str, str, str]
# A kernel's name, a part of it such as an axis or a loop, and a value that the part's counter
# reaches.
Part = tuple[str, str, int]
# How closely a plan is followed: a few programs of one config, more of each, or very many.
Depth = Literal["quick", "thorough", "exhaustive"]


wire.record(Target)


@wire.record
class Drawn(NamedTuple):
    """All that the answers to a task are held to.

    Attributes:
        sizes: Every answer is run at these.
        rescalings: Those that the reference makes, and that so count as work in a kernel.
        needed_bytes: For each input's memory in the first trial, the least that must be read.
        full: An outline of the task's own size, if those are smaller.
        is_heavy: Even the smallest is slow to simulate.
        baseline: The reference's milliseconds, timed or estimated, if they were asked for.
        least: The milliseconds of the traffic that no answer can avoid, beside an estimate.
    """

    sizes: list[Size]
    coarse_types: tuple[str, ...]
    target: Target
    rescalings: list[Rescaling]
    needed_bytes: list[int]
    full: Size | None = None
    is_heavy: bool = False
    baseline: float = 0.0
    least: float = 0.0


@wire.record
class Ran(NamedTuple):
    """One run of a plan.

    Attributes:
        without_kernels: The outputs with the kernels that compute left out, if that was asked for.
        computes: Whether any kernel did more than copy. It is true unless that was looked into.
        hint: A sentence on what may have made the outputs wrong, or nothing.
        config: The settings that were taken, of those that differ between autotune configs.
        uses: Each, with whether the kernels touched all of that tensor.
        bytes_read: Of each input's memory, if uses were noted.
        products: The multiplications of its kernels, if they were simulated.
    """

    outputs: list[Any]
    without_kernels: list[Any] | None
    computes: bool
    changed_an_input: bool
    wrote_out_of_bounds: bool
    hint: str
    config: str
    uses: list[tuple[Use, bool]]
    bytes_read: Sequence[float] = ()
    products: int = 0


@wire.record
class Surveyed(NamedTuple):
    """What a plan would do.

    Attributes:
        seconds: About what one run would take to simulate.
        configs: How many runs it takes to try every autotune config.
        shortfalls: The uses that cannot touch all of their tensors, each with a sentence.
        bytes_read: For each input's memory, a bound.
        deeds: What it does under any config, in clauses that hold whatever the size is.
        habits: Likewise, what it does under every config.
        sized: The habits that may come from this size alone.
        products: The multiplications of its kernels, or infinity if torch makes them all.
    """

    parts: list[Part]
    seconds: float
    configs: int
    shortfalls: list[tuple[Use, str]]
    bytes_read: list[float]
    deeds: list[str]
    habits: list[str]
    sized: list[str]
    products: float
