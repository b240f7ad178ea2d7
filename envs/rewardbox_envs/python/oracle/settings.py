"""What the judge of an oracle task is told, and what the run of its reference gives."""

from typing import Any, NamedTuple

from rewardbox_envs.python.settings import AnswerSettings, CheckerSettings

# How a result of the reference is kept: whole, by its fingerprint, or as only true or false.
WHOLE, LARGE, MATCH = "whole", "large", "match"
# Why there is none: the reference raised, or the case itself cannot be read.
RAISED, MISTYPED = "raised", "mistyped"


class ReferenceResult(NamedTuple):
    """What the reference gave for one input. It travels as a plain list.

    Attributes:
        form: How the result is kept, or why there is none.
        kept: The result in that form, or the text of the error.
        seconds: The CPU time that it took.
    """

    form: str
    kept: str
    seconds: float = 0.0


class OracleSettings(NamedTuple):
    answer: AnswerSettings
    reference: str
    cases: list[tuple[str, str | None]]  # the text of the arguments, and of any stored result
    results: list[list[Any]]  # a `ReferenceResult` for each case, once the reference has run
    checker: CheckerSettings | None
    tolerance: float
    stop_at_failure: bool
