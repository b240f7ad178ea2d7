"""The task kind."""

import functools
import hashlib
import re
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from rewardbox import CaseResult, Environment, Result
from rewardbox.authoring import Attempt, Referee, Seconds, Trouble, grade_cases
from rewardbox.sandbox import Outcome, Sandbox
from rewardbox.sandbox.judging import Failure, death
from rewardbox_envs.function_tests.dialect import Dialect, Parts
from rewardbox_envs.function_tests.dialects import cpp, go, java, javascript, rust
from rewardbox_envs.function_tests.joining import Joiner
from rewardbox_envs.function_tests.outline import Item, open_braces, source_of
from rewardbox_envs.languages.building import COMPILE_SECONDS, Build, build, run_once
from rewardbox_envs.languages.catalogue import find_name, known_languages
from rewardbox_envs.languages.messages import first_error
from rewardbox_envs.languages.settings import Ran
from rewardbox_envs.languages.sources import find_source

DIALECTS = {
    "cpp": cpp.DIALECT,
    "java": java.DIALECT,
    "javascript": javascript.DIALECT,
    "go": go.DIALECT,
    "rust": rust.DIALECT,
}

_PROSE = re.compile(r"\s*+(?:[A-Z][a-z']*+[ ,!.:][^\n;{}=]*+(?:\n|\Z)|\Z|[#*]++ )")
_OUT_OF_MEMORY = re.compile(r"OutOfMemoryError|bad_alloc|out of memory|memory allocation of")
# Only the name of a fault is shown. Its message may hold what the tests expect.
_FAULT = re.compile(
    r"\b(?:[A-Z][A-Za-z]{1,40}(?:Error|Exception)|std::[a-z_]{1,30}(?=')|panic(?:ked)?"
    r"|index out of (?:range|bounds))\b"
)


class LanguageTestsTask(Environment):
    """A function in C++, Java, JavaScript, Go or Rust, with tests in that language.

    The tests share the answer's process, so a verdict is `forgeable`. All of them must pass.

    Attributes:
        language: What the answer and the tests are written in.
        starter: The code that the model is shown. It may end inside the function to write, and an
            answer may then be only the rest of that function.
        tests: Whole top-level code, or its parts. It fails by an assert or an exception.
        entry_point: The function to write. By default it is the one that `starter` leaves open.
        timeout: Seconds of CPU time for all the tests. `auto` comes to the default.
        compile_timeout: Seconds of CPU time for the compiler.
    """

    kind: Literal["language_tests"] = "language_tests"
    language: str
    starter: str = ""
    tests: str | tuple[str, ...] = Field(repr=False)
    entry_point: str = Field(default="", pattern=r"^[\w$]*$")
    compile_timeout: Seconds = COMPILE_SECONDS

    task_family = "code"
    audit_probes = "rewardbox_envs.function_tests.probes:FunctionTestProbes"
    lists_all_components = True

    @field_validator("language")
    @classmethod
    def _name(cls, spelling: str) -> str:
        if (name := find_name(spelling)) and name in DIALECTS:
            return name
        raise ValueError(f"function tests can be in {', '.join(DIALECTS)}, not in {spelling!r:.40}")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "efficiency" in (self.weights or ()):
            raise ValueError("weights: function tests are not timed, so leave out `efficiency`")
        joiner = self._joiner
        if not joiner.entry_point:
            raise ValueError("give `entry_point`, or a `starter` that ends inside the function")
        if open_braces(self._dialect.syntax.read(self._test_code).code):
            raise ValueError("the braces of `tests` do not pair up: give whole top-level code")
        if not any(re.search(self._dialect.main, item.code) for item in joiner.tests):
            raise ValueError("`tests` has nothing to run: give it a `main`, or a test function")
        if not self._dialect.is_tested(joiner.entry_point, joiner.tests):
            raise ValueError(
                f"`tests` never calls {joiner.entry_point}: set `entry_point`, or call the "
                "function that tests it"
            )
        return self

    @property
    def prompt(self) -> str:
        parts = [self.task.strip()]
        if self.starter.strip() and self.starter.strip() not in self.task:
            parts.append(f"```{self.language}\n{self.starter.strip()}\n```")
        title = known_languages()[self.language].title
        parts.append(
            f"Write the {title} function `{self._joiner.entry_point}`. "
            f"Give the complete code in one ```{self.language} code block."
        )
        return "\n\n".join(filter(None, parts))

    @property
    def lacks_problem(self) -> bool:
        return not (self.task.strip() or "//" in self.starter or "/*" in self.starter)

    @property
    def inferred(self) -> dict[str, str]:
        found = f"{self._joiner.entry_point}, which the starter leaves open"
        return {} if self.entry_point else {"entry_point": found}

    @property
    def components(self) -> tuple[str, ...]:
        return ("correctness",)

    def extract(self, text: str) -> str | None:
        whole = self._dialect.definition_of(self._joiner.entry_point)
        # A model that goes on from the starter opens no fence, but may close one.
        start = text.partition("```")[0]
        is_code = not _PROSE.match(start) and (start[0].isspace() or re.search(r"[;{}]", start))
        found = find_source(text, known_languages()[self.language], whole)
        if found and re.search(whole, found):
            return found
        if self._joiner.can_continue and (is_code or not (found or _PROSE.match(start))):
            return start
        return found

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        if self._missing_package:
            return Result.unscored(self._missing_package)
        run = functools.partial(self._attempt, sandbox)
        # The tests take less time than a runtime takes to start, so there is nothing to scale to.
        usual = type(self).model_fields["timeout"].default
        return self._referee.judge(answer, run, find_limit=lambda: usual)

    @property
    def _dialect(self) -> Dialect:
        return DIALECTS[self.language]

    @property
    def _test_code(self) -> str:
        return self.tests if isinstance(self.tests, str) else "\n".join(self.tests)

    @cached_property
    def _joiner(self) -> Joiner:
        return Joiner(self._dialect, self.starter, self._test_code, self.entry_point)

    @cached_property
    def _referee(self) -> Referee:
        return Referee(self)

    @cached_property
    def _missing_package(self) -> str | None:
        """It follows from the task alone, so no answer can bring it about."""
        items = self._joiner.starter + self._joiner.tests
        if self.reference:
            items += self._joiner.join(self.reference)[1]
        for package in self._dialect.packages:
            if package.is_needed_by(items) and not package.is_installed:
                if package.debian:
                    return f"the task needs {package.name}: run `apt install {package.debian}`"
                return f"the task needs {package.name}, which is not supported: leave the task out"
        return None

    def _attempt(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        program, mark = self._build(sandbox, answer, self._joiner.tests)
        if not program.succeeded:
            return self._not_compiled(sandbox, answer, program)
        outcome = run_once(sandbox, program, min(limit, self.run_timeout), self.memory_mb)
        failure = outcome.failure or self._failure(Ran(*outcome.records[0]), mark)
        return Attempt(_graded(failure, outcome), outcome)

    def _build(self, sandbox: Sandbox, answer: str, tests: list[Item]) -> tuple[Build, str]:
        given, own = self._joiner.join(answer)
        digest = hashlib.sha256(source_of(given + own + tests).encode(errors="replace"))
        mark = f"_{digest.hexdigest()[:16]}"
        parts = Parts(given, own, tests, mark, self._joiner.entry_point)
        language, source = self._dialect.program(parts)
        return build(sandbox, language, source, seconds=self.compile_timeout), mark

    def _not_compiled(self, sandbox: Sandbox, answer: str, program: Build) -> Attempt:
        # The compiler may quote the tests, so it is asked again without them.
        alone = program if program.exit_code is None else self._build(sandbox, answer, [])[0]
        message = f"it does not compile: {first_error(alone.messages)}"
        if alone.succeeded:
            name = self._joiner.entry_point
            message = f"the tests do not compile with it: define `{name}` as the task declares it"
        # With no reference to ask, a function that does nothing shows whether any could compile.
        is_broken = False
        if not self.reference and self._joiner.can_continue:
            stub = self._build(sandbox, self._dialect.stub, self._joiner.tests)[0]
            if not stub.succeeded:
                is_broken, program = True, stub
        cause = f"the task does not compile here: {first_error(program.messages)}"
        outcome = Outcome([], "finished", program.isolation or "none")
        trouble = Trouble(cause, after_contact=True, is_declared=is_broken)
        return Attempt(_graded(("error", message), outcome), outcome, trouble)

    def _failure(self, ran: Ran, mark: str) -> Failure | None:
        """Only the exit code and the mark decide the score. What is printed names a failure."""
        exit_code, output, errors = ran
        if exit_code == 0:
            return None if mark in output else ("error", "it exited before the tests had ended")
        if re.search(self._dialect.failed_test, output + errors):
            return "wrong", "a test failed"
        if _OUT_OF_MEMORY.search(errors):
            return "memory", "it ran out of memory"
        status, message = death(exit_code)
        fault = _FAULT.search(errors)
        return status, f"{message}: {fault[0]}" if fault else message


def _graded(failure: Failure | None, outcome: Outcome) -> Result:
    status, error = failure or ("passed", "")
    case = CaseResult.model_validate({"id": "tests", "status": status, "error": error})
    return grade_cases([case], isolation=outcome.isolation, forgeable=True)
