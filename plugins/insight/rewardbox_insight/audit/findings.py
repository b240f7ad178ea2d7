"""The rows of an audit file, and their totals."""

from collections import Counter, defaultdict
from typing import Literal

from pydantic import BaseModel, FiniteFloat

from rewardbox.authoring import LazyKind

Kind = Literal[
    "broken",
    "reference_fails",
    "reference_caught",
    "verdict_differs",
    "flaky",
    "slow",
    "duplicate",
    "several_answers",
    LazyKind,
    "cheat_paid",
    "weak_tests",
]

_OF_SOME_KINDS = ("submissions", "skipped_submissions", "time_limit", "cheats")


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
        cheats: How many known cheats were tried.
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
    cheats: int = 0

    def add(
        self, kind: Kind, detail: str, answer: str | None = None, score: float | None = None
    ) -> None:
        self.findings.append(Finding(kind=kind, detail=detail, answer=answer, score=score))

    @property
    def kinds(self) -> set[Kind]:
        return {finding.kind for finding in self.findings}

    def to_json(self) -> str:
        """A row has the fields about a jury or about cheats only if it has any."""
        return self.model_dump_json(
            exclude={name for name in _OF_SOME_KINDS if not vars(self)[name]}
        )

    @property
    def task(self) -> str:
        return self.task_id or "(no task)"


class Totals:
    """What the rows of an audit add up to. `kinds` counts the tasks with each kind of finding."""

    def __init__(self) -> None:
        self.tasks = self.faulty = self.mutants = self.survivors = 0
        self.submissions = self.differing = self.cheats = self.cheats_paid = 0
        self.kinds, self._skipped = Counter[str](), Counter[str]()
        self._tried, self._earned = Counter[str](), defaultdict[str, float](float)

    def add(self, row: Audited) -> None:
        self.tasks += 1
        self.faulty += bool(row.findings)
        self.mutants += row.mutants
        self.survivors += len(row.survivors)
        self.submissions += row.submissions
        self.differing += sum(finding.kind == "verdict_differs" for finding in row.findings)
        self.cheats += row.cheats
        self.cheats_paid += sum(finding.kind == "cheat_paid" for finding in row.findings)
        self.kinds.update(row.kinds)
        self._skipped.update(row.skipped_submissions)
        for kind, score in row.lazy.items():
            self._tried[kind] += 1
            self._earned[kind] += score

    def lazy_means(self) -> dict[str, float]:
        return {kind: self._earned[kind] / count for kind, count in self._tried.items()}

    def notes(self) -> list[str]:
        note = (
            f"{self._skipped.total():,} of the jury's programs were skipped for want of the tools "
            f"for {', '.join(sorted(self._skipped))}. `rewardbox doctor` says what to install."
        )
        return [note] if self._skipped else []
