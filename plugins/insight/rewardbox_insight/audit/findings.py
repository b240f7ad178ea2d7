"""The rows of an audit file."""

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
    "flaky",
    "slow",
    "duplicate",
    "several_answers",
    LazyKind,
    "weak_tests",
]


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
    """

    version: int = 1
    task_id: str | None
    findings: list[Finding] = []
    reference_status: str | None = None
    lazy: dict[LazyKind, FiniteFloat] = {}
    mutants: int = 0
    survivors: list[str] = []

    @property
    def task(self) -> str:
        return self.task_id or "(no task)"
