"""Reading run logs, results files and audits, a row at a time."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from rewardbox import Status
from rewardbox.commands import read_lines
from rewardbox.plugin import describe_invalid
from rewardbox_insight.audit.findings import Audited

logger = logging.getLogger("rewardbox.insight")

_VERSION = 1
_MAX_WARNINGS = 10

Number = Annotated[float, Field(ge=-1e100, le=1e100)]


class Scored(BaseModel):
    """A completion and its result, from a run log or a results file."""

    status: Status
    score: Number | None
    feedback: str = ""
    cases: list[dict[str, Any]] = []
    reward_components: dict[str, float] = {}
    forgeable: bool = False
    cheat: str | None = None
    task_id: str | int | FiniteFloat | None = None
    member: str | None = None
    family: str = "code"
    task_hash: str | None = None
    completion: str | None = None
    replies: list[dict[str, Any]] | None = None
    reward: str = ""
    step: Annotated[int, Field(gt=-(2**63), lt=2**63)] | None = None
    time: Number | None = None
    seconds: Number | None = None

    @property
    def task(self) -> str:
        has_id = self.task_id not in (None, "")
        name = str(self.task_id) if has_id else self.task_hash or "(no task)"
        return f"{self.member}/{name}" if self.member else name


class Rows:
    """The rows of a file, or of a folder's JSONL files. A damaged line is left out with a warning.

    Attributes:
        damaged: How many lines have been left out so far.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.damaged = path, 0
        self.files = [path]
        if path.is_dir():
            folder = path / "log" if (path / "log").is_dir() else path  # as a recipe lays it out
            self.files = sorted([*folder.glob("*.jsonl"), *folder.glob("*.jsonl.gz")])

    def __iter__(self) -> Iterator[Scored | Audited]:
        """Raises `ValueError` if there is no row at all."""
        is_empty, first_problem = True, ""
        for line in (line for file in self.files for line in read_lines(file)):
            row = line.problem or _read(line.row, line.place)
            if isinstance(row, str):
                self.damaged += 1
                first_problem = first_problem or f"{line.place}: {row}"
                if self.damaged <= _MAX_WARNINGS:
                    logger.warning("%s is torn or damaged, and is left out: %s", line.place, row)
            else:
                is_empty = False
                yield row
        if is_empty and first_problem:
            raise ValueError(f"{self.path} is not a run log, results or an audit. {first_problem}")
        if is_empty:
            raise ValueError(f"{self.path} is empty: nothing has been logged there")


def _read(row: dict[str, Any], place: str) -> Scored | Audited | str:
    if row.get("version", _VERSION) not in (_VERSION, str(_VERSION)):
        raise ValueError(f"{place} has format version {row['version']!r:.20}: upgrade rewardbox")
    try:
        if "findings" in row:
            return Audited.model_validate(row)
        result = row.get("result")
        return Scored.model_validate(row | result if isinstance(result, dict) else row)
    except ValidationError as error:
        return describe_invalid(error)
