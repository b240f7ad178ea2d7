"""The programs that a contest's jury wrote for a problem, and the time limit that they imply."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rewardbox import InvalidTask, MachineUnfit
from rewardbox.authoring import Attempt, Once
from rewardbox.sandbox import check_machine
from rewardbox_envs.languages.catalogue import LanguageName
from rewardbox_envs.shared.task_files import Files

Verdict = Literal["accepted", "wrong_answer", "time_limit_exceeded", "run_time_error", "rejected"]

# Contests count a program that runs out of memory among those that crash.
_STATUSES: dict[Verdict, tuple[str, ...]] = {
    "accepted": ("passed",),
    "wrong_answer": ("wrong",),
    "time_limit_exceeded": ("timeout",),
    "run_time_error": ("error", "memory"),
    "rejected": ("wrong", "timeout", "error", "memory"),
}


class Submission(BaseModel):
    """One of the jury's programs.

    Attributes:
        verdict: What the jury expects of it.
        files: Its other source files.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    verdict: Verdict
    language: LanguageName
    code: str = Field(repr=False)
    files: Files = Field(default={}, repr=False)

    @property
    def statuses(self) -> tuple[str, ...]:
        """Those that agree with its verdict, where a run stops at its first failure."""
        return _STATUSES[self.verdict]


class JuryLimit:
    """What `timeout="auto"` comes to. It takes a run of each accepted program, so it is kept."""

    def __init__(self) -> None:
        self._seconds = Once[float]()

    @property
    def seconds(self) -> float | None:
        """`None` until an answer has been slow enough to need it."""
        return self._seconds.find(None)

    def derive(
        self,
        submissions: Sequence[Submission],
        attempt: Callable[[Submission], Attempt],
        multiplier: float,
    ) -> float:
        """A multiple of the slowest case of any accepted program, rounded up to whole seconds."""
        return self._seconds.get(
            None, lambda: max(math.ceil(multiplier * _slowest(submissions, attempt)), 1)
        )


def _slowest(submissions: Sequence[Submission], attempt: Callable[[Submission], Attempt]) -> float:
    """Those that fail, or whose tools this machine lacks, are passed over."""
    times = []
    for submission in submissions:
        with contextlib.suppress(MachineUnfit):
            if submission.verdict == "accepted" and (run := attempt(submission)).result.passed:
                times.append(run.outcome.slowest_case_seconds)
    if len(times) < sum(submission.verdict == "accepted" for submission in submissions):
        check_machine()  # or a shortage would lower the limit for good
    if not times:
        raise InvalidTask("no accepted submission passes here to give a time limit: set `timeout`")
    return max(times)
