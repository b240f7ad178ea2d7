"""What goes into the sandbox, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from rewardbox.records import Isolation
from rewardbox.sandbox.profile import Profile
from rewardbox.sandbox.self_test import SelfTest

Ending = Literal["finished", "timeout", "memory", "disk", "threads", "crashed"]
Breach = tuple[Literal["error", "timeout", "memory"], str]

_BROKEN_LIMITS: dict[Ending, Breach] = {
    "memory": ("memory", "it ran out of memory"),
    "disk": ("error", "it wrote too much to disk"),
    "threads": ("error", "it started too many threads or processes"),
    "crashed": ("error", "it made its judge crash"),
}


@dataclass(frozen=True, kw_only=True)
class Job:
    """One answer to judge.

    Attributes:
        judge: `module:name` of a class. It is built from `task` in a confined process, then called
            with each answer and a `Run`. The module must keep to the standard library and
            `libraries`. If it has a function `rehearse`, the parent calls that once. To refuse the
            machine, the module raises `MachineUnfit` as it is imported.
        task: Whatever the judge needs. A judge is reused only for the same bytes.
        answer: The text to judge, or whatever else this judge takes.
        timeout: Seconds of CPU time or sleep between two records.
        run_timeout: The same, for the whole run.
        memory_mb: Peak resident size of the answer, beyond the interpreter and `libraries`.
        libraries: Modules to make visible, and to import before the clock starts.
        reuse_judge: False gives each answer a new judge, for tests that change their process.
        timed: Report what the run cost.
        judge_timeout: If it is given, the judge's own work is free, and has this many seconds
            between two records. Otherwise that work counts towards `timeout`.
        profile: What the job may do beyond the default.
        self_test: What must have passed on this machine before the job runs.
        on_question: Answers each `Run.ask`, in the caller's thread. It may wait, as for a lock.
    """

    judge: str
    task: bytes
    answer: str | bytes
    timeout: float
    run_timeout: float
    memory_mb: int
    libraries: tuple[str, ...] = ()
    reuse_judge: bool = True
    timed: bool = False
    profile: Profile = field(default_factory=Profile)
    self_test: SelfTest | None = None
    judge_timeout: float | None = None
    on_question: Callable[[int], int] | None = None


@dataclass(frozen=True)
class Outcome:
    """What the judge recorded, how the run ended, and how it was confined.

    Attributes:
        answer_seconds: For a timed job, the CPU time of the answer's processes.
        slowest_case_seconds: For a timed job, the most that a case used of its `timeout`.
        time_limits: The job's `timeout` and `run_timeout`.
    """

    records: list[Any]
    ending: Ending
    isolation: Isolation
    answer_seconds: float = 0.0
    slowest_case_seconds: float = 0.0
    time_limits: tuple[float, float] = (0.0, 0.0)

    @property
    def failure(self) -> Breach | None:
        """The status and the feedback for the limit that ended the run, if one did."""
        if self.ending != "timeout":
            return _BROKEN_LIMITS.get(self.ending)
        case, run = self.time_limits
        limits = f"{run:g} s" if case == run else f"{case:g} s a case, {run:g} s a run"
        return "timeout", f"it ran out of time ({limits})"

    @property
    def notes(self) -> dict[str, Any]:
        """The records that are dicts, merged. A later one wins."""
        return {k: v for note in self.records if isinstance(note, dict) for k, v in note.items()}
