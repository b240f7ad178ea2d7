"""What a judge tells its task's process, and asks of it."""

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

from rewardbox.sandbox.judging import Run


class Report(NamedTuple):
    """How far an answer got. It is recorded in parts, so a limit leaves what came before."""

    fault: str = ""  # why the task cannot be used
    starting: str | None = None  # the role of a child of ours, or "" once that has started
    has_met_answer: bool = False
    step: str = ""  # what it is doing, to follow "it ran out of time"
    compiled: bool = False
    ran: bool = False
    passes: int = 0
    failure: tuple[Any, str] | None = None  # a status, and the feedback
    cheats: bool = False
    is_in_doubt: bool = False  # the machine may have caused the failure, so it is tried again
    kernel_share: float = 0.0
    unchecked: str = ""
    milliseconds: float = 0.0
    baseline: float = 0.0
    sweeps: Sequence[dict[str, Any]] = ()
    # The task's process adds these.
    gpu_name: str = ""
    isolation: Any = None
    forgeable: bool = False

    def record(self, run: Run) -> None:
        """Only the fields that are set, which replace those of earlier parts."""
        run.record({k: v for k, v in self._asdict().items() if v != self._field_defaults[k]})


class Question(enum.IntEnum):
    """On a GPU, the task's process holds the judge's locks."""

    TAKE_GPU = enum.auto()  # the reply is its place among the job's GPUs
    LEAVE_GPU = enum.auto()
    TAKE_STORED = enum.auto()  # the task's trials and baseline, to read them or to make them
    LEAVE_STORED = enum.auto()
    TAKE_MEMORY = enum.auto()  # for a large task, until the run ends. Each GPU has one such place
