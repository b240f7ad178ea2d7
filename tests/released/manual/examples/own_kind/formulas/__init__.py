"""A task kind that runs code: the answer is a Python expression in `x`."""

import json
from functools import cached_property, partial
from typing import Any, Literal

from pydantic import Field

from rewardbox import CaseResult, Environment, Result
from rewardbox.authoring import Attempt, Referee, Scoring, grade_cases
from rewardbox.sandbox import Job, Sandbox, SelfTest


class FormulaTask(Environment):
    kind: Literal["formula"] = "formula"
    points: tuple[tuple[int, int], ...] = Field(min_length=1)  # each x, with the value it must give
    scoring: Scoring = "share"

    @classmethod
    def self_tests(cls, **overrides: Any) -> list[SelfTest]:
        return [SELF_TEST]

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        return self._referee.judge(answer, partial(self._attempt, sandbox))

    @cached_property
    def _referee(self) -> Referee:
        return Referee(self)

    def _attempt(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        job = Job(
            judge="formulas.judge:FormulaJudge",
            task=json.dumps(self.points).encode(),
            answer=answer,
            timeout=limit,
            run_timeout=self.run_timeout,
            memory_mb=self.memory_mb,
            timed=timed,
            self_test=SELF_TEST,
        )
        outcome = sandbox.run(job)
        verdicts = list(outcome.records)
        if outcome.ending != "finished":
            status = outcome.ending if outcome.ending in ("timeout", "memory") else "error"
            verdicts.append([status, f"it broke a limit ({outcome.ending})"])
        verdicts += [["skipped", None]] * len(self.points)
        cases = [
            CaseResult(id=f"x={x}", status=status, error=error)
            for (x, _), (status, error) in zip(self.points, verdicts, strict=False)
        ]
        result = grade_cases(cases, scoring=self.scoring, isolation=outcome.isolation)
        return Attempt(result, outcome)


SELF_TEST = SelfTest(
    "Formulas", lambda sandbox: FormulaTask(points=[(2, 4)]).judge("x * x", sandbox)
)
