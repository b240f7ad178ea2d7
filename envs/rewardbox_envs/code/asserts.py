"""An answer that is checked by test code."""

import zlib
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from rewardbox import Result
from rewardbox.sandbox import Sandbox
from rewardbox_envs.code import syntax
from rewardbox_envs.code.plan import Plan, make_plan
from rewardbox_envs.code.task import CodeTask, Scoring


class AssertTask(CodeTask):
    """Runs test code in one process and the answer in another.

    Attributes:
        tests: A list of checks, each one case; or a script of asserts, of `unittest` classes, or
            that defines `check(candidate)`. The last is all or nothing unless `scoring` is set.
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

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self._plan.style == "unittest" and self.scoring == "balanced":
            raise ValueError(
                "scoring='balanced' needs to see expected values, and unittest hides them"
            )
        return self

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        result = super().judge(answer, sandbox)
        if result.status in ("wrong", "error") and self._needs_shared_process(sandbox):
            return Result.unscored(
                "the task's reference passes only in the process of its tests, so failures here "
                "mean nothing: set shared_process=True on the task, or change its tests"
            )
        return result

    def _needs_shared_process(self, sandbox: Sandbox) -> bool:
        """Whether the boundary fails the reference. It is found out once, at the first failure."""
        if self.shared_process or not self.reference:
            return False
        if "needed" not in self._boundary_check:
            apart = super().judge(self.reference, sandbox)
            failed = apart.status in ("wrong", "error")
            shared = (
                failed and self.replace(shared_process=True).judge(self.reference, sandbox).passed
            )
            self._boundary_check["needed"] = shared
        return self._boundary_check["needed"]

    @cached_property
    def _boundary_check(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _plan(self) -> Plan:
        helpers = syntax.helpers(self._starter, self.entry_point)
        return make_plan(self.tests, self.setup, helpers, self.entry_point, self.reference)

    def _request(self) -> str:
        name = self._entry_point()
        known = [*self._starter, *syntax.parse_leniently(self.reference or "")]
        if signature := syntax.signature(known, name):
            return f"Write the Python function `{signature}`."
        return f"Write Python code that defines `{name}`." if name else "Write Python code."

    def _judge_settings(self) -> dict[str, Any]:
        return {
            "tests": self._plan.code,
            "structures": self._plan.structures,
            "unittest": self._plan.style == "unittest",
            "shared_process": self.shared_process,
            # The answer starts from seed 0, and must not be able to replay the tests' draws.
            "seed": zlib.crc32(self._own_code().encode()),
        }

    def _case_ids(self) -> Sequence[str]:
        return [f"test_{number}" for number in range(len(self._plan.expected))]

    def _expected_values(self) -> Sequence[Hashable | None]:
        return self._plan.expected

    def _entry_point(self) -> str:
        return self._plan.entry_point

    def _scoring(self) -> Scoring:
        return self.scoring or ("all" if self._plan.style == "check" else "share")

    def _own_code(self) -> str:
        tests = [self.tests] if isinstance(self.tests, str) else self.tests
        return "\n".join([self.starter, self.setup, *tests, *sorted(self._plan.modules)])

    def _can_reuse_judge(self) -> bool:
        return self._plan.is_stateless and "mock" not in self._own_code()

    def _shares_process(self) -> bool:
        return self.shared_process
