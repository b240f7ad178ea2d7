"""What a task tells its judge, and what the judge passes on to its children."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from rewardbox_envs.kernel.targets import Target


class Variable(NamedTuple):
    """A number in a task's code that the CPU may make smaller. A model is built with its widths."""

    value: int
    least: int
    role: Literal["batch", "length", "width"]


class Disclosed(NamedTuple):
    """All that a child which meets the answer may know."""

    entry_point: str
    weight_seed: int
    allow_tf32: bool
    target: Target
    gpu_bytes: int  # if other processes leave fewer, running out is not the answer's fault
    tries: dict[str, list[int]]  # the values that `rewardbox autotune` sweeps
    estimates: bool = False
    # The judge learns these from the reference.
    coarse_types: tuple[str, ...] = ()
    rescalings: Sequence[Any] = ()


class Settings(NamedTuple):
    """A field with the name of one of the task's has the same meaning."""

    disclosed: Disclosed
    code: str
    template: list[str | int]  # the code in pieces, with a variable's number for each size
    variables: list[Variable]
    input_seed: int
    trials: int
    tolerance: float | None
    hybrid: bool
    staged: bool
    baseline: str
    timeout: float
    memory_bytes: int  # the job's limit, which on a GPU is far above the answer's
    answer_bytes: int
    # The rest are set only for a GPU.
    gpu_name: str = ""
    uuids: tuple[str, ...] = ()
    stored: tuple[str, str] = ("", "")  # the paths of the task's trials and of its baseline
    large_task_bytes: int = 0
