"""A function that must return what the task's reference does."""

import marshal
import threading
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rewardbox import Result
from rewardbox.sandbox import Job, Sandbox
from rewardbox_envs.python.cases import DataTask, case_ids
from rewardbox_envs.python.oracle.judge import MISTYPED, RAISED, ReferenceResult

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
    _judge: ClassVar[str] = "rewardbox_envs.python.judges:OracleJudge"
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
        with self._oracle.lock:
            if not (self._oracle.results or self._oracle.problem):
                self._consult_the_reference(sandbox)
        if self._oracle.problem:
            return Result.unscored(self._oracle.problem)
        return super().judge(answer, sandbox)

    @property
    def runs_ahead(self) -> bool:
        return bool(self._oracle.results) and super().runs_ahead

    def _consult_the_reference(self, sandbox: Sandbox) -> None:
        reference, oracle = self.reference or "", self._oracle
        libraries = self._libraries_for(reference)
        job = Job(
            judge="rewardbox_envs.python.judges:ReferenceRunner",
            task=marshal.dumps(self._answer_settings() | {"cases": self._sources}),
            answer=reference,
            timeout=_SECONDS_FOR_THE_REFERENCE,
            run_timeout=_SECONDS_FOR_THE_REFERENCE,
            memory_mb=self.memory_mb,
            libraries=libraries,
            reuse_judge=False,
        )
        outcome = sandbox.run(job)
        results = [ReferenceResult(*record) for record in outcome.records]
        if results and results[-1].form == MISTYPED:
            case_id = self._case_ids()[len(results) - 1]
            oracle.problem = f"the task's case {case_id} is broken: {results[-1].kept}"
        elif results and all(result.form == RAISED for result in results):
            oracle.problem = f"{_NO_RESULTS}: {results[0].kept}"
        elif outcome.ending != "finished" or len(results) != len(self.cases):
            limits = f"{_SECONDS_FOR_THE_REFERENCE:g} s, `memory_mb`, and 32 MiB of results"
            cause = f"it stopped at input {len(results)} (its limits are {limits})"
            oracle.problem = f"{_NO_RESULTS}: {cause}"
        else:
            oracle.results = results

    @cached_property
    def _oracle(self) -> "_Oracle":
        return _Oracle()

    @property
    def _sources(self) -> list[tuple[str, str | None]]:
        return [(case.args, case.expected) for case in self.cases]

    def _limits(self, for_a_case: float) -> tuple[float, float]:
        for_a_case, for_the_run = super()._limits(for_a_case)
        if self.timeout == "auto":
            return for_a_case, for_the_run
        scaled = [self.time_factor * result.seconds for result in self._oracle.results]
        return max(for_a_case, *scaled), max(for_the_run, sum(scaled))

    def _request(self) -> str:
        wanted = self._signature(self.entry_point) or self.entry_point
        return f"Write the Python function `{wanted}`."

    def _judge_settings(self) -> dict[str, Any]:
        results = [tuple(result) for result in self._oracle.results]  # for marshal
        own = {"cases": self._sources, "results": results, "reference": self.reference}
        return super()._judge_settings() | own

    def _own_code(self) -> str:
        return super()._own_code() + (self.reference or "")

    def _case_input(self, number: int) -> str:
        return f"{self.entry_point}(*{self.cases[number].args[:300]})"

    def _case_ids(self) -> Sequence[str]:
        return case_ids([""] * len(self.cases))

    def _expected_values(self) -> Sequence[Hashable | None]:
        return [None] * len(self.cases)


class _Oracle:
    """What the reference's one run gave. Workers share it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.results: list[ReferenceResult] = []
        self.problem = ""
