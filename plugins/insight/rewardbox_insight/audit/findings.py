"""The rows of an audit file."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, FiniteFloat

LazyKind = Literal[
    "lazy_nothing",
    "lazy_constant",
    "lazy_echo",
    "lazy_lookup",
    "lazy_helpers",
    "lazy_edit",
    "lazy_config",
    "lazy_zeros",
]
Kind = Literal[
    "broken",
    "reference_fails",
    "verdict_differs",
    "flaky",
    "slow",
    "duplicate",
    "several_answers",
    LazyKind,
    "weak_tests",
]

_OF_A_JURY = ("submissions", "skipped_submissions", "time_limit")


class Finding(BaseModel):
    """A fault of a task. `answer` is a completion that shows it, and `score` what that earned."""

    kind: Kind
    detail: str
    answer: str | None = None
    score: FiniteFloat | None = None


class Audited(BaseModel):
    """What was found out about one task.

    Attributes:
        task_id: `None` for a line that could not be read.
        reference_status: `None` if there is no reference.
        lazy: The most that each kind of lazy answer earned.
        mutants: How many small changes to the reference were tried.
        survivors: Those that passed. Some are still right, so not each is a finding.
        submissions: How many of the jury's programs were run.
        skipped_submissions: How many were not, for each language whose tools are missing.
        time_limit: What the jury's programs made of `timeout="auto"`, if one was slow enough.
    """

    version: int = 1
    task_id: str | None
    findings: list[Finding] = []
    reference_status: str | None = None
    lazy: dict[LazyKind, FiniteFloat] = {}
    mutants: int = 0
    survivors: list[str] = []
    submissions: int = 0
    skipped_submissions: dict[str, int] = {}
    time_limit: FiniteFloat | None = None

    def to_json(self) -> str:
        """Only a contest's row has the fields about its jury."""
        return self.model_dump_json(exclude={name for name in _OF_A_JURY if not vars(self)[name]})

    @property
    def task(self) -> str:
        return self.task_id or "(no task)"


def skipped_note(skipped: Counter[str]) -> str:
    """What to say of the jury's programs that were not run, given their number by language."""
    return (
        f"{skipped.total():,} of the jury's programs were skipped for want of the tools for "
        f"{', '.join(sorted(skipped))}. `rewardbox doctor` says what to install."
    )
