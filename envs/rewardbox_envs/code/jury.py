"""The programs that a contest's jury wrote for a problem, and the time limit that they imply."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rewardbox import InvalidTask, MachineUnfit
from rewardbox.authoring import Attempt
from rewardbox_envs.code.task_files import Files
from rewardbox_envs.languages.catalogue import LanguageName


class Submission(BaseModel):
    """One of the jury's programs.

    Attributes:
        verdict: What the jury expects of it.
        files: Its other source files.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    verdict: Literal["accepted", "wrong_answer", "time_limit_exceeded", "run_time_error"]
    language: LanguageName
    code: str = Field(repr=False)
    files: Files = Field(default={}, repr=False)


def derive_limit(
    submissions: Sequence[Submission], attempt: Callable[[Submission], Attempt], multiplier: float
) -> float:
    """A multiple of the slowest case of any accepted program, rounded up to whole seconds.

    Those that fail, or whose tools this machine lacks, are passed over.
    """
    times = []
    for submission in submissions:
        with contextlib.suppress(MachineUnfit):
            if submission.verdict == "accepted" and (run := attempt(submission)).result.passed:
                times.append(run.outcome.slowest_case_seconds)
    if not times:
        raise InvalidTask("no accepted submission passes here to give a time limit: set `timeout`")
    return max(math.ceil(multiplier * max(times)), 1)
