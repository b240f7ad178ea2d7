"""What scoring returns."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_serializer, model_validator

Status = Literal["passed", "wrong", "error", "timeout", "memory", "no_answer", "unscored"]
Cheat = Literal[
    "equals_everything",
    "changed_runner",
    "replaced_comparison",
    "read_tests",
    "skipped_tests",
    "set_own_score",
]
"""What an answer was caught doing to its judge. See docs/cheats.md."""
Isolation = Literal["landlock", "mount", "none"]
Completion = str | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
"""What a model produced: text, or chat messages."""

_MACHINE_FAILED = "_machine_failed"


class Record(BaseModel):
    """Frozen data that refuses unknown fields."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants"
    )


class CaseResult(Record):
    """One test case. `skipped` means that the run ended before it."""

    id: str
    status: Literal["passed", "wrong", "error", "timeout", "memory", "skipped"]
    error: str | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def score(self) -> float:
        return float(self.passed)


class Result(Record):
    """The verdict on one completion.

    Attributes:
        status: What happened. `unscored` means that we or the task failed, not the answer.
        score: The reward, which is finite. It is `None` when `unscored`, and only then.
        cases: One result for each test case.
        reward_components: Named parts of the reward, such as `correctness`.
        feedback: Why it did not pass. It never shows an expected value.
        isolation: How this run was confined, or `None` if no code ran.
        forgeable: Whether the answer was in a position to fake this verdict.
        cheat: What it was caught doing, if anything. It then earns what a wrong answer does.
    """

    status: Status
    score: FiniteFloat | None
    cases: tuple[CaseResult, ...] = ()
    reward_components: dict[str, FiniteFloat] = Field(default_factory=dict)
    feedback: str = ""
    isolation: Isolation | None = None
    forgeable: bool = False
    cheat: Cheat | None = None

    @model_serializer(mode="wrap")
    def _stored(self, dump: Any):  # type: ignore[no-untyped-def]  # a type would hide the schema
        """An honest result is stored as it was before there was such a field."""
        fields = dump(self)
        if self.cheat is None:
            fields.pop("cheat", None)
        return fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.score is None) != (self.status == "unscored"):
            raise ValueError(
                f"status {self.status!r} cannot have score {self.score}: "
                "the score is None when the status is 'unscored', and only then"
            )
        return self

    @classmethod
    def unscored(cls, cause: str) -> Self:
        return cls(status="unscored", score=None, feedback=cause)

    @classmethod
    def from_failure(cls, cause: str) -> Self:
        """The `unscored` result for a failure of our machinery."""
        result = cls.unscored(cause)
        vars(result)[_MACHINE_FAILED] = True
        return result

    def caught(self, cheat: Cheat, feedback: str, score: float = 0.0) -> Self:
        """This run's result, now that the answer is known to have cheated. No case counts."""
        cases = tuple(CaseResult(id=case.id, status="wrong") for case in self.cases)
        changes = {"status": "wrong", "score": score, "cases": cases, "feedback": feedback}
        zeros = dict.fromkeys(self.reward_components, 0.0)
        return self.model_copy(update=changes | {"reward_components": zeros, "cheat": cheat})

    @property
    def machine_failed(self) -> bool:
        """Whether it is `unscored` because our machinery failed, and not the task.

        It is no field, so it is neither stored nor compared.
        """
        return _MACHINE_FAILED in vars(self)

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def truncated(self) -> bool:
        """Whether a time limit cut the run short."""
        return self.status == "timeout"


class BatchResult(Record):
    """The results of a batch, in input order."""

    results: list[Result]

    @property
    def scores(self) -> list[float | None]:
        return [result.score for result in self.results]

    @property
    def total(self) -> int:
        return len(self.results)

    @property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def avg_score(self) -> float | None:
        """The mean over the completions that were scored."""
        scores = [score for score in self.scores if score is not None]
        return sum(scores) / len(scores) if scores else None
