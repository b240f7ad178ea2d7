"""An answer that is checked by test code."""

import zlib
from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from rewardbox import Result
from rewardbox.authoring import Scoring
from rewardbox.sandbox import Outcome, Sandbox
from rewardbox_envs.code import syntax
from rewardbox_envs.code.cases import CaseTask
from rewardbox_envs.code.plan import Plan, make_plan


class AssertTask(CaseTask):
    """Runs test code in one process and the answer in another.

    Attributes:
        tests: A list of checks, each one case; or a script of asserts, of `unittest` classes, in
            pytest's style, or that defines `check(candidate)`, which is all or nothing by default.
        setup: Code that runs before the tests.
        shared_process: Run the tests in the answer's process, as `mock.patch` on its internals
            needs. It stays confined, but could forge its verdict, and results say so.

    >>> from rewardbox import Scorer
    >>> task = AssertTask(tests=["assert half(4) == 2", "assert half(5) == 2.5"])
    >>> Scorer().run(task, "def half(x): return x // 2").score
    0.5
    """

    kind: Literal["asserts"] = "asserts"
    tests: str | tuple[str, ...] = Field(repr=False)
    setup: str = Field(default="", repr=False)
    shared_process: bool = False

    _judge_name: ClassVar[str] = "SuiteJudge"
    _known_good: ClassVar[tuple[str, dict[str, Any]]] = (
        "Python under test code",
        {"kind": "asserts", "tests": ["assert add(2, 3) == 5"]},
    )
    _cases_field: ClassVar[str] = "tests"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self._plan.style == "collected" and self.scoring == "balanced":
            raise ValueError("scoring='balanced' needs plain asserts, not unittest or pytest")
        return self

    @property
    def tested_name(self) -> str:
        return self._plan.entry_point

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        result = super().judge(answer, sandbox)
        if not result.passed and self._needs_shared_process(sandbox):
            return Result.unscored(
                "the task's reference passes only in the process of its tests, so failures here "
                "mean nothing: set shared_process=True on the task, or change its tests"
            )
        return result

    def _needs_shared_process(self, sandbox: Sandbox) -> bool:
        """Whether the boundary fails the reference. It is found out once, at the first failure."""
        if self.shared_process or not self.reference or self._reference_result(sandbox).passed:
            return False
        return self._in_one_process._reference_result(sandbox).passed

    def _reference_result(self, sandbox: Sandbox) -> Result:
        return self._referee.reference_attempt(partial(self._attempt, sandbox)).result

    @cached_property
    def _in_one_process(self) -> Self:
        return self.replace(shared_process=True)

    @cached_property
    def _plan(self) -> Plan:
        helpers = syntax.helpers(self._starter, self.entry_point)
        return make_plan(
            self.tests,
            self.setup,
            helpers,
            self.entry_point,
            self.reference,
            leetcode=self.leetcode_names,
        )

    def _request(self) -> str:
        name = self.tested_name
        known = [*self._starter, *syntax.parse_leniently(self.reference or "")]
        if signature := syntax.signature(known, name):
            return f"Write the Python function `{signature}`."
        return f"Write Python code that defines `{name}`." if name else "Write Python code."

    def _judge_settings(self) -> dict[str, Any]:
        return super()._judge_settings() | {
            "tests": self._plan.code,
            "structures": self._plan.structures,
            "modules": sorted(self._plan.modules),
            "collected": self._plan.style == "collected",
            "shared_process": self.shared_process,
            # The answer starts from seed 0, and must not be able to replay the tests' draws.
            "seed": zlib.crc32(self._own_code().encode()),
        }

    def _case_ids(self) -> Sequence[str]:
        return [f"test_{number}" for number in range(len(self._plan.expected))]

    def _expected_values(self) -> Sequence[Hashable | None]:
        return self._plan.expected

    def _scoring(self) -> Scoring:
        return self.scoring or ("all" if self._plan.style == "check" else "share")

    def _own_code(self) -> str:
        tests = [self.tests] if isinstance(self.tests, str) else self.tests
        return "\n".join([self.starter, self.setup, *tests, *sorted(self._plan.modules)])

    def _can_reuse_judge(self) -> bool:
        return self._is_stateless and super()._can_reuse_judge()

    @cached_property
    def _runs_what_it_is_given(self) -> bool:
        return self._plan.runs_what_it_is_given

    @cached_property
    def _is_stateless(self) -> bool:
        return self._plan.is_stateless and "mock" not in self._own_code()

    def _is_forgeable(self, outcome: Outcome) -> bool:
        return self.shared_process or super()._is_forgeable(outcome)
