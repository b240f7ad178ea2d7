"""What all code tasks share: how an answer is found, run and timed."""

import abc
import ast
import functools
import marshal
import re
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import Field, FiniteFloat

from rewardbox import Environment, Result
from rewardbox.sandbox import Job, Outcome, Sandbox, SelfTest
from rewardbox.sandbox.inside.failures import clip
from rewardbox_envs.code import syntax, timing
from rewardbox_envs.code.blocks import find_code
from rewardbox_envs.code.self_tests import python_self_test

# A library is imported by the warm parent, so it may not be a program such as `pip.__main__`.
Library = Annotated[str, Field(pattern=r"^[A-Za-z]\w*(\.[A-Za-z]\w*)*$")]
T = TypeVar("T")

BREACHES = {
    "disk": "it wrote too much to disk",
    "threads": "it started too many threads",
    "crashed": "it made its judge crash",
}


class CodeTask(Environment):
    """The base of the kinds whose answer is Python.

    Attributes:
        libraries: What the answer and the tests may import, besides the standard library.
        entry_point: The function or class that is tested.
        starter: Code that the answer may continue. Its imports and helpers are defined either way.
        leetcode_names: Define what LeetCode does, such as `List` and `Counter`, without imports.
        forbidden_names: Builtins, attributes and modules that the answer may not name.
        efficiency: Add that component, which compares a correct answer's CPU time with the
            reference's.
        weights: Make the score this weighted sum of the components.
    """

    libraries: tuple[Library, ...] = ("numpy",)
    entry_point: str = Field(default="", pattern=r"^([^\W\d]\w*)?$")
    starter: str = Field(default="", repr=False)
    leetcode_names: bool = False
    forbidden_names: tuple[str, ...] = ()
    efficiency: bool = False
    weights: Annotated[dict[str, FiniteFloat], Field(min_length=1)] | None = None

    _judge_name: ClassVar[str]
    # What the kind's answers are called, and the fields of a task that `known_good.py` passes.
    _known_good: ClassVar[tuple[str, dict[str, Any]]]

    @classmethod
    def self_tests(cls, **overrides: Any) -> list[SelfTest]:
        libraries = overrides.pop("libraries", ("numpy",))
        return [
            python_self_test(*cls._known_good, libraries=allowed, **overrides)
            for allowed in dict.fromkeys([(), tuple(libraries)])
        ]

    @classmethod
    @functools.cache
    def _self_test(cls, libraries: tuple[str, ...]) -> SelfTest:
        return python_self_test(*cls._known_good, libraries=libraries)

    @property
    def prompt(self) -> str:
        parts = [self.task.strip()]
        if self.starter.strip() and self.starter.strip() not in self.task:
            parts.append(f"```python\n{self.starter.strip()}\n```")
        parts.append(f"{self._request()} Give the complete code in one ```python code block.")
        return "\n\n".join(filter(None, parts))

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

    def extract(self, text: str) -> str | None:
        return find_code(text, self.tested_name, continues=bool(self.starter))

    def explain(self, result: Result, answer: str) -> str:
        lines = [super().explain(result, answer)]
        # The numbers of a function's bare body count the starter's lines too.
        place = None if answer.startswith((" ", "\t")) else re.search(r"line (\d+)\)$", lines[0])
        if place and (line := answer.split("\n")[int(place[1][:9]) - 1 :][:1]):
            lines.append(f"Line {place[1]} is: {clip(line[0].strip())}")
        for number, case in enumerate(result.cases):
            if f". {case.id}: " in result.feedback and (given := self._case_input(number)):
                return "\n".join([*lines, f"{case.id} is: {clip(given)}"])
        return "\n".join(lines)

    def _case_input(self, number: int) -> str:
        """What a case gives the answer, where that can be told apart from what it expects."""
        return ""

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        # Most answers end within the floor, so the reference is timed only when one does not.
        limit = self._learnt.get("limit", timing.AUTO_FLOOR_SECONDS)
        limit = limit if self.timeout == "auto" else self.timeout
        outcome, result = self._run(answer, sandbox, limit, timed=self._is_timed)
        if self.timeout == "auto" and result.truncated and self._auto_limit(sandbox) > limit:
            limit = self._auto_limit(sandbox)
            outcome, result = self._run(answer, sandbox, limit, timed=self._is_timed)
        if self.reference and self._may_be_our_fault(result):
            on_reference = self._once("result", lambda: self._run_reference(sandbox))
            if on_reference.score is None or self._may_be_our_fault(on_reference):
                return Result.unscored(f"the task fails on its reference: {on_reference.feedback}")
        if result.score is None or not (self._is_timed or self.weights):
            return result
        components = dict.fromkeys(self.components, 0.0) | result.reward_components
        if self._is_timed and result.passed and "efficiency" not in result.reward_components:
            if reference := self._reference_cost(sandbox):
                again = functools.partial(self._timed_run, answer, sandbox, limit)
                components["efficiency"] = timing.efficiency(outcome, reference, again)
            else:
                del components["efficiency"]
        return self._weighted(result.model_copy(update={"reward_components": components}))

    def _weighted(self, result: Result) -> Result:
        if not self.weights:
            return result
        # With no reference to fall short of, a correct answer loses nothing for its speed.
        known = {"efficiency": float(result.passed), **result.reward_components}
        if result.passed and (unknown := self.weights.keys() - known.keys()):
            return Result.unscored(f"weights: the task has no component {min(unknown)!r}")
        score = sum(weight * known.get(name, 0) for name, weight in self.weights.items())
        return result.model_copy(update={"score": score})

    @abc.abstractmethod
    def _request(self) -> str:
        """The sentence of the prompt that says what to write."""

    @abc.abstractmethod
    def _judge_settings(self) -> dict[str, Any]:
        """What this kind's judge needs, beyond what all do."""

    @abc.abstractmethod
    def _grade(self, outcome: Outcome, breach: list[str] | None) -> Result:
        """Read the judge's records. `breach` is the status and message of a limit that was hit."""

    def _own_code(self) -> str:
        return self.starter

    def _is_forgeable(self, outcome: Outcome) -> bool:
        return outcome.isolation == "none"

    def _may_be_our_fault(self, result: Result) -> bool:
        """Whether the task's own code could have caused this. If so, the reference decides."""
        return False

    def _can_reuse_judge(self) -> bool:
        return True

    def _run(
        self, answer: str, sandbox: Sandbox, limit: float, *, timed: bool = False
    ) -> tuple[Outcome, Result]:
        # A parent with NumPy is slower to fork, so only code that names it gets one. Any other
        # library is always loaded: were it missing, naming it would be a way to go unscored.
        needs_libraries = self._always_needs_libraries or "numpy" in answer
        libraries = self.libraries if needs_libraries else ()
        job = Job(
            judge=f"rewardbox_envs.code.judges:{self._judge_name}",
            task=self._payload,
            answer=answer,
            timeout=limit,
            run_timeout=max(self.run_timeout, limit),
            memory_mb=self.memory_mb,
            libraries=libraries,
            reuse_judge=self._can_reuse_judge(),
            timed=timed,
            self_test=self._self_test(libraries),
        )
        outcome, breach = sandbox.run(job), None
        if outcome.ending == "timeout":
            limits = f"{limit:g} s a case, {job.run_timeout:g} s a run"
            breach = ["timeout", f"it ran out of time ({limits})"]
        elif outcome.ending != "finished":
            breach = ["error", BREACHES[outcome.ending]]
        return outcome, self._grade(outcome, breach)

    def _timed_run(self, answer: str, sandbox: Sandbox, limit: float) -> Outcome | None:
        outcome, result = self._run(answer, sandbox, limit, timed=True)
        return outcome if result.passed else None

    def _run_reference(self, sandbox: Sandbox) -> Result:
        return self._run(self.reference or "", sandbox, self._reference_limit)[1]

    def _reference_cost(self, sandbox: Sandbox) -> Outcome | None:
        if not self.reference:
            return None
        run = functools.partial(self._timed_run, self.reference, sandbox, self._reference_limit)
        return self._once("cost", lambda: timing.measure_reference(run))

    def _auto_limit(self, sandbox: Sandbox) -> float:
        reference = self._reference_cost(sandbox)
        usual = type(self).model_fields["timeout"].default
        limit = min(timing.auto_timeout(reference) if reference else usual, self.run_timeout)
        return self._once("limit", lambda: limit)

    def _once(self, question: str, find_out: Callable[[], T]) -> T:
        """Something that takes a run of the reference. If two workers race, the first stands."""
        if question not in self._learnt:
            self._learnt.setdefault(question, find_out())
        known: T = self._learnt[question]
        return known

    @cached_property
    def _learnt(self) -> dict[str, Any]:
        return {}

    @property
    def _reference_limit(self) -> float:
        return self.run_timeout if self.timeout == "auto" else self.timeout

    @cached_property
    def _is_timed(self) -> bool:
        return bool(self.reference) and (self.efficiency or "efficiency" in (self.weights or ()))

    @cached_property
    def _always_needs_libraries(self) -> bool:
        return self.libraries != ("numpy",) or "numpy" in self._own_code()

    @cached_property
    def _starter(self) -> list[ast.stmt]:
        return syntax.parse_leniently(self.starter) if self.starter else []

    @cached_property
    def _payload(self) -> bytes:
        helpers = syntax.helpers(self._starter, self.tested_name)
        shared = {
            "entry_point": self.tested_name,
            "starter": self.starter,
            "helpers": syntax.to_code(helpers, "the starter code") if helpers else None,
            "structures": None,
            "leetcode": self.leetcode_names,
            "forbidden": self.forbidden_names,
        }
        return marshal.dumps(shared | self._judge_settings())


def notes_of(outcome: Outcome) -> dict[str, Any]:
    """The records that are not verdicts, merged."""
    return {k: v for note in outcome.records if isinstance(note, dict) for k, v in note.items()}
