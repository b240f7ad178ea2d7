"""What all code tasks share: how an answer is found, run and timed."""

import abc
import ast
import copy
import functools
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from rewardbox import Environment, Result
from rewardbox.authoring import OMITTED_AT_DEFAULT, Attempt, Needs, Referee, Weights, worst_case
from rewardbox.sandbox import Job, Outcome, Sandbox, SelfTest
from rewardbox.sandbox.judging import clip, pack
from rewardbox_envs.python import libraries
from rewardbox_envs.python.guard.outcomes import Guarding, has_evaluated
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.self_tests import python_self_test
from rewardbox_envs.python.settings import AnswerSettings, GuardSettings, Surroundings
from rewardbox_envs.python.trouble import trouble_in
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.code_in_replies.blocks import find_code
from rewardbox_envs.shared.task_files import Files, as_bytes, top_name

# A library is imported by the warm parent, so it may not be a program such as `pip.__main__`.
Library = Annotated[str, Field(pattern=r"^[A-Za-z]\w*(\.[A-Za-z]\w*)*$")]

_LINE_NUMBER = re.compile(r"line ([1-9]\d{0,8})\)$")

_JUDGE_SECONDS = 2.0
_BYTES_COMPARED_A_SECOND = 500_000


class CodeTask(Environment):
    """The base of the kinds whose answer is Python.

    Attributes:
        libraries: What the answer and the tests may import, besides the standard library. By
            default it is NumPy, and the installed packages that the task's own code imports.
        entry_point: The function or class that is tested.
        starter: Code that the answer may continue. Its imports and helpers are defined either way.
        leetcode_names: Define what LeetCode does, such as `List` and `Counter`, without imports.
        forbidden_names: Builtins, attributes and modules that the answer may not name.
        efficiency: Add that component, which compares a correct answer's CPU time with the
            reference's.
        recursion_limit: How deep the answer may recurse. Python's own limit is 1,000.
        extra_files: Texts by their paths, which the answer and the tests can read or import.
    """

    libraries: tuple[Library, ...] = ("numpy",)
    entry_point: str = Field(default="", pattern=r"^([^\W\d]\w*)?$")
    starter: str = Field(default="", repr=False)
    leetcode_names: bool = False
    forbidden_names: tuple[str, ...] = ()
    efficiency: bool = False
    weights: Weights | None = None  # here too, since this is its place in the stored form
    recursion_limit: Annotated[int | None, OMITTED_AT_DEFAULT] = Field(
        default=None, ge=100, le=10**7
    )
    extra_files: Annotated[Files, OMITTED_AT_DEFAULT] = Field(default={}, repr=False)

    task_family = "code"
    _judge: ClassVar[str]
    _tests_name: ClassVar[str] = "the tests"
    # What the kind's answers are called, and the fields of a task that `known_good.py` passes.
    _known_good: ClassVar[tuple[str, dict[str, Any]]]

    @model_validator(mode="after")
    def _infer_libraries(self) -> Self:
        if "libraries" not in self.model_fields_set:
            found = libraries.imported_by(self._code_that_imports(), self._own_modules())
            usual = libraries.OUR_OWN if self.leetcode_names else self.libraries
            vars(self)["libraries"] = tuple(dict.fromkeys([*usual, *found]))
        return self

    @property
    def inferred(self) -> dict[str, str]:
        is_given = "libraries" in self.model_fields_set
        return {} if is_given else {"libraries": ", ".join(self.libraries)}

    @classmethod
    def self_tests(cls, **overrides: Any) -> list[SelfTest]:
        wanted = overrides.pop("libraries", ("numpy",))
        return [
            python_self_test(*cls._known_good, libraries=allowed, **overrides)
            for allowed in dict.fromkeys([(), tuple(wanted)])
        ]

    @classmethod
    @functools.cache
    def self_test_with(cls, allowed: tuple[str, ...]) -> SelfTest:
        return python_self_test(*cls._known_good, libraries=allowed)

    @property
    def prompt(self) -> str:
        parts = [self.task.strip()]
        if self.starter.strip() and self.starter.strip() not in self.task:
            parts.append(f"```{self._fence}\n{self.starter.strip()}\n```")
        parts.append(
            f"{self._request()} Give the complete code in one ```{self._fence} code block."
        )
        return "\n\n".join(filter(None, parts))

    @property
    def _fence(self) -> str:
        return "python"

    @property
    def lacks_problem(self) -> bool:
        has_docstring = '"""' in self.starter or "'''" in self.starter
        return not (self.task.strip() or has_docstring)

    @property
    def tested_name(self) -> str:
        """`entry_point`, or what the tests were found to call. It is empty for a program."""
        return self.entry_point

    @property
    def components(self) -> tuple[str, ...]:
        return ("correctness", "efficiency") if self._is_timed else ("correctness",)

    @cached_property
    def shaped(self) -> Self:
        return self if self._is_timed or not self.reference else self.replace(efficiency=True)

    def machine_needs(self) -> Needs:
        # Nobody need be asked to trust this one, since it comes with rewardbox.
        return Needs(tuple(name for name in self.libraries if name != "sortedcontainers"))

    def extract(self, text: str) -> str | None:
        return self._find_code(text)

    @property
    def portable_extract(self) -> Callable[[str], str | None] | None:
        return self._find_code if type(self).extract is CodeTask.extract else None

    @cached_property
    def _find_code(self) -> Callable[[str], str | None]:
        continues = bool(self.starter)
        return functools.partial(find_code, entry_point=self.tested_name, continues=continues)

    def explain(self, result: Result, answer: str) -> str:
        lines = [super().explain(result, answer)]
        # The numbers of a function's bare body count the starter's lines too.
        place = None if answer.startswith((" ", "\t")) else _LINE_NUMBER.search(lines[0])
        written = answer.split("\n")
        if place and int(place[1]) <= len(written):
            lines.append(f"Line {place[1]} is: {clip(written[int(place[1]) - 1].strip())}")
        case = worst_case(result.cases)
        if case and (given := self._case_input(result.cases.index(case))):
            lines.append(f"{case.id} is: {clip(given)}")
        return "\n".join(lines)

    def _case_input(self, number: int) -> str:
        """What a case gives the answer, where that can be told apart from what it expects."""
        return ""

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        result = self._refereed(answer, sandbox)
        feedback = result.feedback and libraries.with_advice(result.feedback, self.libraries)
        if feedback != result.feedback:
            result = result.model_copy(update={"feedback": feedback})
        return self.weigh(result)

    @property
    def runs_ahead(self) -> bool:
        return self._can_reuse_judge() and not (self._is_timed or self._judge_runs_the_answer())

    def run_ahead(self, answers: Sequence[str], sandbox: Sandbox) -> int:
        job = self._job(answers[0], self._referee.first_limit, False)
        alike = takewhile(lambda answer: self._libraries_for(answer) == job.libraries, answers)
        return sandbox.run_ahead(job, [*map(self._as_sent, alike)])

    def _as_sent(self, answer: str) -> str | bytes:
        """An answer in the form that this kind's judge takes."""
        return answer

    def _refereed(self, answer: str, sandbox: Sandbox) -> Result:
        run = functools.partial(self._attempt, sandbox)
        return self._referee.judge(answer, run, efficiency=self._is_timed)

    def _request(self) -> str:
        """The sentence of the prompt that says what to write."""
        name = self.tested_name
        return f"Write Python code that defines `{name}`." if name else "Write Python code."

    def _signature(self, name: str) -> str | None:
        """A function's name and parameters, as the starter or else the reference has them."""
        reference = syntax.parse_leniently(self.reference or "")
        return syntax.signature([*self._starter, *reference], name)

    @abc.abstractmethod
    def _settings(self) -> tuple[Any, ...]:
        """The record that this kind's judge takes."""

    @abc.abstractmethod
    def _grade(self, outcome: Outcome) -> Result:
        """Read the judge's records."""

    def _own_code(self) -> str:
        return self.starter

    def _code_that_imports(self) -> list[str]:
        modules = [text for path, text in self.extra_files.items() if path.endswith(".py")]
        return [self.reference or "", self.starter, *modules]

    def _own_modules(self) -> set[str]:
        """The names of modules that the task brings, or that stand for the answer."""
        return {loading.MODULE, "pytest", *map(top_name, self.extra_files)}

    def _is_forgeable(self, outcome: Outcome) -> bool:
        return outcome.isolation == "none" or self._runs_what_it_is_given or has_evaluated(outcome)

    @cached_property
    def _runs_what_it_is_given(self) -> bool:
        """Whether the task's own code may run text of the answer's, in the judge."""
        return False

    def _judge_runs_the_answer(self) -> bool:
        return False

    def _can_reuse_judge(self) -> bool:
        # A judge that evaluates text ends itself, so knowing of that only saves a series.
        return not (self._runs_what_it_is_given or "_has_evaluated" in vars(self))

    def _attempt(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        def run(is_guarded: bool) -> Attempt:
            return (self if is_guarded else self._unguarded)._run(sandbox, answer, limit, timed)

        def run_reference() -> Attempt:
            return self.for_reference._run(sandbox, self.reference or "", self.run_timeout, False)

        attempt = self._guarding.attempt(run, run_reference if self.reference else None)
        if attempt.result.forgeable and has_evaluated(attempt.outcome):
            vars(self)["_has_evaluated"] = True
        return attempt

    @cached_property
    def _guarding(self) -> Guarding:
        return Guarding()

    @cached_property
    def _unguarded(self) -> Self:
        twin = copy.copy(self)
        vars(twin).pop("_payload", None)
        vars(twin)["_is_unguarded"] = True
        return twin

    def _run(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        outcome = sandbox.run(self._job(answer, limit, timed))
        # Answers that have run ahead to the same end share an outcome, which is graded once.
        last: Attempt | None = vars(self).get("_last_pass")
        if last and last.outcome is outcome:
            return last
        result = self._grade(outcome)
        attempt = Attempt(result, outcome, trouble_in(outcome, self._tests_name))
        if result.passed:
            vars(self)["_last_pass"] = attempt
        return attempt

    def _job(self, answer: str, limit: float, timed: bool) -> Job:
        loaded = self._libraries_for(answer)
        limit, run_limit = self._limits(limit)
        return Job(
            judge=self._judge,
            task=self._payload,
            answer=answer,
            timeout=limit,
            run_timeout=run_limit,
            memory_mb=self.memory_mb,
            libraries=loaded,
            reuse_judge=self._can_reuse_judge(),
            timed=timed,
            judge_timeout=None if self._judge_runs_the_answer() else self._judge_timeout(limit),
            self_test=self.self_test_with(loaded),
        )

    def _libraries_for(self, answer: str) -> tuple[str, ...]:
        is_needed = self._always_needs_libraries or libraries.are_named(answer, self.leetcode_names)
        return self.libraries if is_needed else ()

    def _limits(self, for_a_case: float) -> tuple[float, float]:
        """The seconds for a case and for the run."""
        return for_a_case, max(self.run_timeout, for_a_case)

    def _judge_timeout(self, limit: float) -> float:
        """Seconds for comparing and crossing, which grow with what a case expects."""
        return _JUDGE_SECONDS + 2 * limit + len(self._payload) / _BYTES_COMPARED_A_SECOND

    @cached_property
    def _referee(self) -> Referee:
        return Referee(self)

    @cached_property
    def _is_timed(self) -> bool:
        return bool(self.reference) and (self.efficiency or "efficiency" in (self.weights or ()))

    @cached_property
    def _always_needs_libraries(self) -> bool:
        """A parent with our own is slower to fork, so only code that names them gets one.

        Any other is always loaded: were it missing, naming it would be a way to go unscored.
        """
        own_code = "\n".join([self._own_code(), *self.extra_files.values()])
        has_others = not set(self.libraries) <= set(libraries.OUR_OWN)
        return has_others or libraries.are_named(own_code, self.leetcode_names)

    @cached_property
    def _starter(self) -> list[ast.stmt]:
        return syntax.parse_leniently(self.starter) if self.starter else []

    @cached_property
    def _payload(self) -> bytes:
        return pack(self._settings())

    @property
    def _answer_settings(self) -> AnswerSettings:
        helpers = syntax.helpers(self._starter, self.tested_name)
        return AnswerSettings(
            entry_point=self.tested_name,
            starter=self.starter,
            helpers=syntax.to_code(helpers, "the starter code") if helpers else None,
            leetcode_names=self.leetcode_names,
            forbidden_names=self.forbidden_names,
            surroundings=Surroundings(self.recursion_limit, files=as_bytes(self.extra_files)),
            guard=GuardSettings(
                f"{self.task}\n`{self.starter}`", "_is_unguarded" not in vars(self)
            ),
        )
