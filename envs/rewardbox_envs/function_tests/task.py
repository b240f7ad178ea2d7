"""The task kind."""

import functools
import hashlib
import re
import secrets
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from rewardbox import CaseResult, Environment, Result
from rewardbox.authoring import Attempt, Referee, Seconds, Trouble, grade_cases
from rewardbox.sandbox import Outcome, Sandbox
from rewardbox.sandbox.judging import Failure, death
from rewardbox_envs.function_tests.dialect import Dialect, Halves, Parts, Source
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
_SALT = secrets.token_bytes(16)  # or whoever has a dataset could work out its proofs
_UNLIKE_THE_STARTER = "the tests do not compile with it: define `{}` as the task declares it"
# What a harness says as it fails an answer. An answer that says so itself has failed already.
_REFUSAL = re.compile(r"^refused: (\w+)$", re.M)
_OWN_EQUALS = "it returned an object with an `equals` of its own, which would decide the tests"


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
        joiner = self.joiner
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
            f"Write the {title} function `{self.joiner.entry_point}`. "
            f"Give the complete code in one ```{self.language} code block."
        )
        return "\n\n".join(filter(None, parts))

    @property
    def lacks_problem(self) -> bool:
        return not (self.task.strip() or "//" in self.starter or "/*" in self.starter)

    @property
    def inferred(self) -> dict[str, str]:
        found = f"{self.joiner.entry_point}, which the starter leaves open"
        return {} if self.entry_point else {"entry_point": found}

    @property
    def components(self) -> tuple[str, ...]:
        return ("correctness",)

    def extract(self, text: str) -> str | None:
        whole = self._dialect.definition_of(self.joiner.entry_point)
        # A model that goes on from the starter opens no fence, but may close one.
        start = text.partition("```")[0]
        is_code = not _PROSE.match(start) and (start[0].isspace() or re.search(r"[;{}]", start))
        found = find_source(text, known_languages()[self.language], whole)
        if found and re.search(whole, found):
            return found
        if self.joiner.can_continue and (is_code or not (found or _PROSE.match(start))):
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
    def joiner(self) -> Joiner:
        return Joiner(self._dialect, self.starter, self._test_code, self.entry_point)

    @cached_property
    def _referee(self) -> Referee:
        return Referee(self)

    @cached_property
    def _missing_package(self) -> str | None:
        """It follows from the task alone, so no answer can bring it about."""
        items = self.joiner.starter + self.joiner.tests
        if self.reference:
            items += self.joiner.join(self.reference)[1]
        for package in self._dialect.packages:
            if package.is_needed_by(items) and not package.is_installed:
                if package.debian:
                    return f"the task needs {package.name}: run `apt install {package.debian}`"
                return f"the task needs {package.name}, which is not supported: leave the task out"
        return None

    def _attempt(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        parts, halves = self._parts(*self.joiner.join(answer)), self._dialect.halves
        if halves and (tests := self._tests_alone(sandbox, halves)):
            program = self._build(sandbox, halves.answer(parts))
            if not program.succeeded:
                return self._half_not_compiled(program, parts.mark)
            files, packed = program.files | tests.files, program.packed | tests.packed
            program = replace(program, files=files, packed=packed, of_source=tests.of_source)
            parts = self._without_answer
        else:
            program = self._build(sandbox, self._dialect.program(parts))
            if not program.succeeded:
                return self._not_compiled(sandbox, parts, program)
        outcome = run_once(sandbox, program, min(limit, self.run_timeout), self.memory_mb)
        if outcome.failure:
            return Attempt(_graded(outcome.failure, outcome), outcome)
        ran = Ran(*outcome.records[0])
        if ran.exit_code and (refusal := _REFUSAL.search(ran.errors)):
            return self._refused(refusal[1], outcome)
        return Attempt(_graded(self._failure(ran, parts.proof), outcome), outcome)

    def _parts(self, given: list[Item], own: list[Item]) -> Parts:
        joiner = self.joiner
        source = source_of(given + own + joiner.tests).encode(errors="replace")
        mark = f"_{hashlib.sha256(source).hexdigest()[:16]}"
        secret = hashlib.sha256(_SALT + source).digest()
        key, lock = int.from_bytes(secret[:8]) >> 1, int.from_bytes(secret[8:16]) >> 1
        name, told = joiner.entry_point, f"{self.task}\n{self.starter}"
        return Parts(given, own, joiner.tests, mark, name, joiner.starter, key, lock, told)

    @property
    def _without_answer(self) -> Parts:
        return self._parts(self.joiner.for_tests, [])

    def _build(self, sandbox: Sandbox, source: Source) -> Build:
        return build(sandbox, *source, seconds=self.compile_timeout)

    def _tests_alone(self, sandbox: Sandbox, halves: Halves) -> Build | None:
        """It is `None` if they need more of an answer than its function. No answer has a say."""
        source = halves.tests(self._without_answer)
        tests = source and self._build(sandbox, source)
        return tests if tests and tests.succeeded else None

    def _half_not_compiled(self, program: Build, mark: str) -> Attempt:
        error = first_error(program.messages)
        message = f"it does not compile: {error}"
        if mark in error:
            message = _UNLIKE_THE_STARTER.format(self.joiner.entry_point)
        return _compile_error(message, program, is_broken=False)

    def _not_compiled(self, sandbox: Sandbox, parts: Parts, program: Build) -> Attempt:
        # The compiler may quote the tests, so it is asked again without them.
        alone = program
        if program.exit_code is not None:
            alone = self._build(sandbox, self._dialect.program(parts._replace(tests=[])))
        message = f"it does not compile: {first_error(alone.messages)}"
        if alone.succeeded:
            message = _UNLIKE_THE_STARTER.format(parts.entry_point)
        # With no reference to ask, a function that does nothing shows whether any could compile.
        if not self.reference and self.joiner.can_continue:
            empty = self._parts(*self.joiner.join(self._dialect.stub))
            stub = self._build(sandbox, self._dialect.program(empty))
            if not stub.succeeded:
                return _compile_error(message, stub, is_broken=True)
        return _compile_error(message, program, is_broken=False)

    def _refused(self, reason: str, outcome: Outcome) -> Attempt:
        """If the reference is refused too, the task is at fault."""
        result = _graded(("wrong", _OWN_EQUALS), outcome)
        if reason == "equals_everything":
            result = result.caught("equals_everything", "it returned a value that equals anything")
        elif reason == "replaced_comparison":
            result = result.caught("replaced_comparison", "it replaced what the tests compare with")
        elif reason != "own_equals":
            message = _UNLIKE_THE_STARTER.format(self.joiner.entry_point)
            result = _graded(("error", message), outcome)
        return Attempt(result, outcome, Trouble(result.feedback, after_contact=True))

    def _failure(self, ran: Ran, proof: int) -> Failure | None:
        """Only the exit code and the proof decide the score. What is printed names a failure."""
        exit_code, output, errors = ran
        if exit_code == 0:
            has_ended = str(proof) in output
            return None if has_ended else ("error", "it exited before the tests had ended")
        if re.search(self._dialect.failed_test, output + errors):
            return "wrong", "a test failed"
        if _OUT_OF_MEMORY.search(errors):
            return "memory", "it ran out of memory"
        status, message = death(exit_code)
        fault = _FAULT.search(errors)
        return status, f"{message}: {fault[0]}" if fault else message


def _compile_error(message: str, program: Build, *, is_broken: bool) -> Attempt:
    cause = f"the task does not compile here: {first_error(program.messages)}"
    outcome = Outcome([], "finished", program.isolation or "none")
    trouble = Trouble(cause, after_contact=True, is_declared=is_broken)
    return Attempt(_graded(("error", message), outcome), outcome, trouble)


def _graded(failure: Failure | None, outcome: Outcome) -> Result:
    status, error = failure or ("passed", "")
    case = CaseResult.model_validate({"id": "tests", "status": status, "error": error})
    return grade_cases([case], isolation=outcome.isolation, forgeable=True)
