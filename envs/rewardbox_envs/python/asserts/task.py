"""An answer that is checked by test code."""

import sys
import zlib
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from rewardbox import Result
from rewardbox.authoring import OMITTED_AT_DEFAULT, Scoring
from rewardbox.sandbox import Sandbox
from rewardbox_envs.python.asserts.helper_owners import Problem
from rewardbox_envs.python.asserts.plan import Plan, make_plan
from rewardbox_envs.python.asserts.script import is_a_check
from rewardbox_envs.python.asserts.settings import COLLECTED_STYLES, SuiteSettings
from rewardbox_envs.python.cases import CaseTask
from rewardbox_envs.python.shared_process import MayShareItsProcess, Sharing
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.evaluates_text import runs_what_it_is_given
from rewardbox_envs.shared.task_files import Files, as_bytes, top_name


class AssertTask(MayShareItsProcess, CaseTask):
    """Runs test code in one process and the answer in another.

    Attributes:
        tests: A list of checks, each one case; or a script of asserts, of `unittest` classes, in
            pytest's style, or that defines `check(candidate)`, which is all or nothing by default.
        setup: Code that runs before the tests.
        shared_process: Run the tests in the answer's process, as `mock.patch` on its internals
            needs. It stays confined, but could forge its verdict, and results say so. With `auto`,
            they run there only if the task shows that they cannot work apart.
        module_name: The name under which the tests import the answer, besides `solution`. It is
            inferred if it is not given.
        hidden_files: Like `extra_files`, but only the tests can read or import these.

    >>> from rewardbox import Scorer
    >>> task = AssertTask(tests=["assert half(4) == 2", "assert half(5) == 2.5"])
    >>> Scorer().run(task, "def half(x): return x // 2").score
    0.5
    """

    kind: Literal["asserts"] = "asserts"
    tests: str | tuple[str, ...] = Field(repr=False)
    setup: str = Field(default="", repr=False)
    shared_process: Sharing = False
    module_name: Annotated[str, OMITTED_AT_DEFAULT] = ""
    hidden_files: Annotated[Files, OMITTED_AT_DEFAULT] = Field(default={}, repr=False)

    audit_probes = "rewardbox_envs.python.asserts.probes:AssertProbes"
    _judge: ClassVar[str] = "rewardbox_envs.python.preload:SuiteJudge"
    _known_good: ClassVar[tuple[str, dict[str, Any]]] = (
        "Python under test code",
        {"kind": "asserts", "tests": ["assert add(2, 3) == 5"]},
    )
    _cases_field: ClassVar[str] = "tests"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.module_name and not self.module_name.isidentifier():
            raise ValueError(f"module_name: {self.module_name!r:.40} cannot be imported")
        if both := self.hidden_files.keys() & self.extra_files.keys():
            raise ValueError(f"{min(both)!r} is in both hidden_files and extra_files: keep one")
        if self._plan.lacking and not self.shared_process:
            raise ValueError(
                f"the tests need pytest's {self._plan.lacking}, which they get only in the "
                'answer\'s process: set shared_process="auto"'
            )
        if self._plan.style in COLLECTED_STYLES and self.scoring == "balanced":
            raise ValueError("scoring='balanced' needs plain asserts, not unittest or pytest")
        return self

    @staticmethod
    def _is_a_case(item: object) -> bool:
        """An item that checks nothing itself is a helper for those after it."""
        return is_a_check(syntax.parse_leniently(str(item)))

    @property
    def inferred(self) -> dict[str, str]:
        plan = self._plan
        found = {
            "entry_point": not self.entry_point and plan.entry_point,
            "module_name": not self.module_name and plan.module_name,
            "scoring": not self.scoring and self._scoring(),
            "shared_process": plan.lacking and f"true, for pytest's {plan.lacking}",
            "starter": plan.other_names and f"the answer also defines {_listed(plan.other_names)}",
            "setup": plan.deciding and f"the answer may not define {_listed(plan.deciding)}",
        }
        return super().inferred | {field: str(text) for field, text in found.items() if text}

    @property
    def tested_name(self) -> str:
        return self._plan.entry_point

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        result = super().judge(answer, sandbox)
        if result.passed or not self._shares_its_process:
            return result
        # In one process, what failed is the answer's to say, so only the task is looked at.
        missing = [name for name in self._plan.needed_modules if not self._is_available(name)]
        if missing and not self._reference_passes(sandbox):
            advice = "install it, and add it to the task's libraries"
            return Result.unscored(f"the tests need {min(missing)}: {advice}")
        return result

    def _is_available(self, module: str) -> bool:
        allowed = {name.partition(".")[0] for name in self.libraries}
        return module in {*allowed, *self._own_modules(), *sys.stdlib_module_names}

    @property
    def _shares_its_process(self) -> bool:
        return self.shared_process is True or bool(self._plan.lacking)

    @property
    def _seems_to_need_one_process(self) -> bool:
        return self._plan.reaches_into_the_answer

    @cached_property
    def _has_real_pytest(self) -> bool:
        uses_it = self._plan.style == "pytest" or "pytest" in self._plan.modules
        return uses_it and self._shares_its_process

    @cached_property
    def _plan(self) -> Plan:
        problem = Problem(
            words=self.task,
            stubs={s.name for s in self._starter if isinstance(s, syntax.Definition)},
            entry_point=self.entry_point,
            module_name=self.module_name,
            own_modules={*map(top_name, self.extra_files | self.hidden_files)},
            reference=syntax.parse_leniently(self.reference) if self.reference else [],
            helpers=syntax.helpers(self._starter, self.entry_point),
            leetcode=self.leetcode_names,
        )
        # What each case expects is known only if we run them, and `balanced` needs that.
        is_shared = self.shared_process is True
        prefers_pytest = is_shared and self.scoring != "balanced"
        return make_plan(
            self.tests, self.setup, problem, prefers_pytest=prefers_pytest, is_shared=is_shared
        )

    def _request(self) -> str:
        signature = self._signature(self.tested_name)
        request = f"Write the Python function `{signature}`." if signature else super()._request()
        others = [f"`{self._signature(name) or name}`" for name in self._plan.other_names]
        return f"{request} Also define {', '.join(others)}." if others else request

    def _settings(self) -> SuiteSettings:
        plan, answer = self._plan, self._answer_settings
        surroundings = answer.surroundings._replace(module_name=plan.module_name)
        return SuiteSettings(
            answer=answer._replace(structures=plan.structures, surroundings=surroundings),
            tests=plan.code,
            style=plan.style,
            modules=sorted(plan.modules),
            withheld=plan.withheld,
            required=plan.required,
            hidden_files=as_bytes(self.hidden_files),
            has_real_pytest=self._has_real_pytest,
            shared_process=self._shares_its_process,
            # The answer starts from seed 0, and must not be able to replay the tests' draws.
            seed=zlib.crc32(self._own_code().encode()),
            stop_at_failure=self._scoring() == "all",
        )

    def _libraries_for(self, answer: str) -> tuple[str, ...]:
        loaded = super()._libraries_for(answer)
        if self._has_real_pytest:
            return *loaded, "pytest"
        # Or each answer's process would import it, which takes longer than most suites do.
        needs_unittest = self._shares_its_process and self._plan.style in COLLECTED_STYLES
        return (*loaded, "unittest") if needs_unittest else loaded

    def _case_ids(self) -> Sequence[str]:
        return [f"test_{number}" for number in range(len(self._plan.expected))]

    def _expected_values(self) -> Sequence[Hashable | None]:
        return self._plan.expected

    def _scoring(self) -> Scoring:
        return self.scoring or ("all" if self._plan.style == "check" else "share")

    @property
    def _test_code(self) -> list[str]:
        tests = [self.tests] if isinstance(self.tests, str) else self.tests
        return [self.setup, *tests, *self.hidden_files.values()]

    def _own_code(self) -> str:
        return "\n".join([self.starter, *self._test_code, *sorted(self._plan.modules)])

    def _code_that_imports(self) -> list[str]:
        return [*super()._code_that_imports(), *self._test_code]

    def _own_modules(self) -> set[str]:
        return {*super()._own_modules(), self._plan.module_name, *map(top_name, self.hidden_files)}

    def _can_reuse_judge(self) -> bool:
        return self._is_stateless and super()._can_reuse_judge()

    @cached_property
    def _runs_what_it_is_given(self) -> bool:
        files = (self.extra_files | self.hidden_files).items()
        modules = [syntax.parse_leniently(text) for path, text in files if path.endswith(".py")]
        return self._plan.runs_what_it_is_given or any(map(runs_what_it_is_given, modules))

    @cached_property
    def _is_stateless(self) -> bool:
        has_files = bool(self.extra_files or self.hidden_files)
        return self._plan.is_stateless and not has_files


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
