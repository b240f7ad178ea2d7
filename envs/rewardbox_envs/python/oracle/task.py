"""A function that must return what the task's reference does."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rewardbox import Result
from rewardbox.authoring import Once
from rewardbox.sandbox import Job, Sandbox
from rewardbox.sandbox.judging import pack
from rewardbox_envs.python.data_cases import DataTask, case_ids
from rewardbox_envs.python.oracle.settings import MISTYPED, RAISED, OracleSettings, ReferenceResult

_SECONDS_FOR_THE_REFERENCE = 300.0
_NO_RESULTS = "the task's reference gives no results"


class OracleCase(BaseModel):
    """One case, as Python expressions: the list of arguments, and the result if it is known."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    args: str
    expected: str | None = None


class OracleTask(DataTask):
    """Calls `entry_point` with each case's arguments, and compares it with the reference by `==`.

    The reference runs once, confined, when the first answer is judged. An input on which it raises
    is left out. A case that cannot be read makes every answer `unscored`.

    Attributes:
        cases: What to call it with.
        time_factor: The limits are at least this many times what the reference took.

    >>> from rewardbox import Scorer
    >>> task = OracleTask(entry_point="f", reference="f = sorted", cases=[{"args": "[(2, 1)]"}])
    >>> Scorer().run(task, "def f(items): return [1, 2]").score
    1.0
    """

    kind: Literal["oracle"] = "oracle"
    cases: tuple[OracleCase, ...] = Field(repr=False)
    time_factor: float = Field(default=4.0, ge=0, allow_inf_nan=False)

    audit_probes = "rewardbox_envs.python.oracle.probes:OracleProbes"
    _judge: ClassVar[str] = "rewardbox_envs.python.preload:OracleJudge"
    _known_good: ClassVar[tuple[str, dict[str, Any]]] = (
        "Python beside a reference",
        {
            "kind": "oracle",
            "entry_point": "add",
            "reference": "from operator import add",
            "cases": [{"args": "[2, 3]"}],
        },
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.entry_point and self.reference):
            raise ValueError("an oracle task needs an entry_point and a reference")
        if self.unordered or self.scoring == "balanced":
            wanted = "unordered" if self.unordered else "scoring='balanced'"
            raise ValueError(f"{wanted} is not for an oracle task, whose results are not stored")
        return self

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        found = self._consulted.get(None, lambda: self._consult_the_reference(sandbox))
        return Result.unscored(found) if isinstance(found, str) else super().judge(answer, sandbox)

    @property
    def runs_ahead(self) -> bool:
        return bool(self._results) and super().runs_ahead

    def _consult_the_reference(self, sandbox: Sandbox) -> list[ReferenceResult] | str:
        """Its results, or what is wrong with the task."""
        reference = self.reference or ""
        job = Job(
            judge="rewardbox_envs.python.preload:ReferenceRunner",
            task=pack(self._settings()),
            answer=reference,
            timeout=_SECONDS_FOR_THE_REFERENCE,
            run_timeout=_SECONDS_FOR_THE_REFERENCE,
            memory_mb=self.memory_mb,
            libraries=self._libraries_for(reference),
            reuse_judge=False,
        )
        outcome = sandbox.run(job)
        results = [ReferenceResult(*record) for record in outcome.records]
        if outcome.failure or any(result.form == RAISED for result in results):
            sandbox.confirm()  # since this is kept
        if results and results[-1].form == MISTYPED:
            case_id = self._case_ids()[len(results) - 1]
            return f"the task's case {case_id} is broken: {results[-1].kept}"
        if results and all(result.form == RAISED for result in results):
            return f"{_NO_RESULTS}: {results[0].kept}"
        if outcome.failure or len(results) != len(self.cases):
            limits = f"{_SECONDS_FOR_THE_REFERENCE:g} s, `memory_mb`, and 32 MiB of results"
            return f"{_NO_RESULTS}: it stopped at input {len(results)} (its limits are {limits})"
        return results

    @cached_property
    def _consulted(self) -> Once[list[ReferenceResult] | str]:
        return Once()

    @property
    def _results(self) -> list[ReferenceResult]:
        found = self._consulted.find(None)
        return found if isinstance(found, list) else []

    def _limits(self, for_a_case: float) -> tuple[float, float]:
        for_a_case, for_the_run = super()._limits(for_a_case)
        if self.timeout == "auto":
            return for_a_case, for_the_run
        scaled = [self.time_factor * result.seconds for result in self._results]
        return max(for_a_case, *scaled), max(for_the_run, sum(scaled))

    def _request(self) -> str:
        wanted = self._signature(self.entry_point) or self.entry_point
        return f"Write the Python function `{wanted}`."

    def _settings(self) -> OracleSettings:
        return OracleSettings(
            answer=self._answer_settings,
            reference=self.reference or "",
            cases=[(case.args, case.expected) for case in self.cases],
            results=[*map(list, self._results)],
            checker=self._checker_settings,
            tolerance=self.tolerance,
            stop_at_failure=self._scoring() == "all",
        )

    def _own_code(self) -> str:
        return super()._own_code() + (self.reference or "")

    def _case_input(self, number: int) -> str:
        return f"{self.entry_point}(*{self.cases[number].args[:300]})"

    def _case_ids(self) -> Sequence[str]:
        return case_ids([""] * len(self.cases))

    def _expected_values(self) -> Sequence[Hashable | None]:
        return [None] * len(self.cases)
