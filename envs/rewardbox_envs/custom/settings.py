"""What the judge is told, and what it records."""

from typing import Any, NamedTuple


class Arguments(NamedTuple):
    answer: str
    row: dict[str, Any]


class Verdict(NamedTuple):
    """The function's score, or else why it gave none."""

    score: float | None
    failure: str
