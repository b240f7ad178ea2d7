"""A program that reads standard input and prints its result."""

import ast
import functools
import re
import time
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rewardbox import Result
from rewardbox.authoring import OMITTED_AT_DEFAULT, Attempt, Seconds
from rewardbox.sandbox import Job, Outcome, Sandbox, SelfTest
from rewardbox.sandbox.judging import pack
from rewardbox_envs.languages.building import COMPILE_SECONDS, Build, self_test_of
from rewardbox_envs.languages.catalogue import PYTHON, LanguageName, checked_name, known_languages
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.messages import first_error
from rewardbox_envs.languages.sources import find_source
from rewardbox_envs.programs.case_order import CaseOrder
from rewardbox_envs.programs.checker import Checker
from rewardbox_envs.programs.judging.contest_checkers import KattisRules
from rewardbox_envs.programs.judging.reruns import LEAST_TIMEOUT
from rewardbox_envs.programs.judging.word_rules import WordRules
from rewardbox_envs.programs.jury import JuryLimit, Submission
from rewardbox_envs.programs.program import Program, Runnable
from rewardbox_envs.programs.settings import ProgramRequest, ProgramSettings
from rewardbox_envs.python.cases import one_for_each_case, verdicts_in
from rewardbox_envs.python.data_cases import DataTask, case_ids
from rewardbox_envs.python.trouble import trouble_in
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.task_files import Files, as_bytes

_INCLUDES_TESTLIB = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+["<]testlib\.h', re.M)
_LEAST_ACROSS_LANGUAGES = 3.0
_SHARE_OF_THE_RUN_IN_ONE_PROCESS = 0.05
_LEAVE_THE_JURY_LIMIT = {"language", "reference_language", "timeout", "scoring", "efficiency"}


class StdioCase(BaseModel):
    """One case: what the program reads, and what it must print."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str = ""
    input: str
    output: str = ""


class StdioTask(DataTask):
    """Runs the answer as a program, from a fresh start for each case.

    Output is compared word by word within lines. `tolerance` is for a number that is expected with
    a decimal point.

    Attributes:
        numbers_by_value: Accept `2.0` where `2` is expected.
        ignore_case: Accept `Yes` where `YES` is expected.
        ignore_line_breaks: Take a line break for a space.
        language: What answers are written in.
        reference_language: What the reference is written in, if that is another.
        compile_timeout: Seconds of CPU time for the compiler.
        checker_style: `testlib` or `kattis`, for a checker that is a program of that kind. One that
            includes `testlib.h` needs no style. `kattis` with no checker compares as Kattis does.
        checker_language: What such a checker is written in.
        checker_files: Its other files, such as `testlib.h`, which no answer sees.
        checker_arguments: Its further arguments, or the flags for Kattis's comparison.
        submissions: The jury's programs. The audit holds each to its verdict, and `timeout="auto"`
            comes to `time_multiplier` times the slowest that is accepted.
        process_per_case: Start a process for each case, even where a Python program's text shows
            that one would do for all. It changes no verdict.
        keep_case_order: Under `scoring="all"`, run the cases as they are listed, and not the
            likeliest cheap failure first. It changes no score.

    >>> from rewardbox import Scorer
    >>> task = StdioTask(cases=[StdioCase(input="2 3", output="5")])
    >>> Scorer().run(task, "print(sum(map(int, input().split())))").score
    1.0
    """

    kind: Literal["stdio"] = "stdio"
    cases: tuple[StdioCase, ...] = Field(repr=False)
    numbers_by_value: Annotated[bool, OMITTED_AT_DEFAULT] = False
    ignore_case: Annotated[bool, OMITTED_AT_DEFAULT] = False
    ignore_line_breaks: Annotated[bool, OMITTED_AT_DEFAULT] = False
    language: Annotated[LanguageName, OMITTED_AT_DEFAULT] = PYTHON
    reference_language: Annotated[LanguageName | None, OMITTED_AT_DEFAULT] = None
    compile_timeout: Annotated[Seconds, OMITTED_AT_DEFAULT] = COMPILE_SECONDS
    checker_style: Annotated[Literal["testlib", "kattis"] | None, OMITTED_AT_DEFAULT] = None
    checker_language: Annotated[LanguageName, OMITTED_AT_DEFAULT] = "cpp"
    checker_files: Annotated[Files, OMITTED_AT_DEFAULT] = Field(default={}, repr=False)
    checker_arguments: Annotated[tuple[str, ...], OMITTED_AT_DEFAULT] = ()
    submissions: Annotated[tuple[Submission, ...], OMITTED_AT_DEFAULT] = Field((), repr=False)
    time_multiplier: Annotated[float, OMITTED_AT_DEFAULT] = Field(default=5.0, ge=1, le=100)
    process_per_case: Annotated[bool, OMITTED_AT_DEFAULT] = False
    keep_case_order: Annotated[bool, OMITTED_AT_DEFAULT] = False

    audit_probes = "rewardbox_envs.programs.probes:ProgramProbes"
    _judge: ClassVar[str] = "rewardbox_envs.programs.preload:ProgramJudge"
    _known_good: ClassVar[tuple[str, dict[str, Any]]] = (
        "Python programs",
        {"kind": "stdio", "cases": [{"input": "2 3", "output": "5"}]},
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.checker and not all("output" in c.model_fields_set for c in self.cases):
            raise ValueError("each case needs `output`, unless the task has a checker")
        if self.unordered is True and self.ignore_line_breaks:
            raise ValueError("with ignore_line_breaks there is one line: use unordered='deep'")
        if self.forbidden_names and self.language != PYTHON:
            raise ValueError("forbidden_names is for answers in Python")
        if self.reference_language == self.language or not self.reference:
            vars(self)["reference_language"] = None
        return self

    @model_validator(mode="after")
    def _check_contest_checker(self) -> Self:
        defaults = type(self).model_fields
        changed = {name for name, field in defaults.items() if vars(self)[name] != field.default}
        if not self._style:
            if unused := changed & {"checker_language", "checker_arguments"}:
                raise ValueError(f"{min(unused)} is for a checker that has a `checker_style`")
        elif not self.checker.strip():
            if self._style == "testlib":
                raise ValueError("checker_style is testlib, so the task needs a `checker`")
            if unused := changed.intersection(WordRules._fields):
                raise ValueError(f"Kattis's comparison takes checker_arguments, not {min(unused)}")
        _ = self._checker
        return self

    @classmethod
    def self_tests(cls, **overrides: Any) -> list[SelfTest]:
        languages = known_languages()
        if (wanted := checked_name(overrides.pop("language", PYTHON))) != PYTHON:
            return [self_test_of(languages[wanted])]
        return [*super().self_tests(**overrides), *map(self_test_of, languages.values())]

    def replace(self, **changes: Any) -> Self:
        if "language" in changes and "reference" not in changes:  # it is not translated
            changes = {"reference_language": self.reference_language or self.language} | changes
        task = super().replace(**changes)
        if changes.keys() <= _LEAVE_THE_JURY_LIMIT:
            vars(task)["jury_limit"] = self.jury_limit
        return task

    @cached_property
    def jury_limit(self) -> JuryLimit:
        """It is shared with the copies of this task that would find the same."""
        return JuryLimit()

    def for_submission(self, submission: Submission) -> Self:
        """This task, as one of the jury's programs is judged: in its language, with its files.

        The jury's verdict is that of the first case to fail, so the cases keep their order.
        """
        files = self.extra_files | submission.files
        task = self.replace(language=submission.language, extra_files=files, keep_case_order=True)
        vars(task).update(jury_limit=self.jury_limit, _made_from=self._original)
        return task

    @property
    def inferred(self) -> dict[str, str]:
        is_testlib = self._style and not self.checker_style
        return super().inferred | ({"checker_style": "testlib"} if is_testlib else {})

    @property
    def portable_extract(self) -> Callable[[str], str | None] | None:
        return None if self._language else super().portable_extract

    @cached_property
    def _find_code(self) -> Callable[[str], str | None]:
        if language := self._language:
            return lambda text: find_source(text, language)
        return super()._find_code

    def no_answer(self, reason: str) -> Result:
        hint = f" It must be in a ```{self.language} code block." if self._language else ""
        return super().no_answer(reason + hint)

    @property
    def _fence(self) -> str:
        return self.language

    @cached_property
    def _language(self) -> Language | None:
        """`None` for Python."""
        return known_languages().get(self.language)

    @cached_property
    def _style(self) -> str | None:
        is_cpp = _INCLUDES_TESTLIB.search(self.checker) and not syntax.parse_leniently(self.checker)
        return self.checker_style or ("testlib" if is_cpp else None)

    @cached_property
    def _program(self) -> Program:
        files = as_bytes(self.extra_files)
        return Program(self._language, files, self.compile_timeout, self.memory_mb)

    @cached_property
    def _checker(self) -> Checker:
        source = self.checker if self._style and self.checker.strip() else ""
        rules: WordRules | KattisRules
        if self._style and not source:
            rules = KattisRules.from_flags(self.checker_arguments)
        else:
            rules = WordRules(*(getattr(self, name) for name in WordRules._fields))
        return Checker(
            rules=rules,
            python=self._checker_settings,
            source=source,
            style=self._style or "",
            language=self.checker_language,
            files=as_bytes(self.checker_files),
            arguments=self.checker_arguments,
        )

    @property
    def _python_checker(self) -> str:
        return "" if self._style else self.checker

    @cached_property
    def _starter(self) -> list[ast.stmt]:
        return [] if self._language else syntax.parse_leniently(self.starter)

    @property
    def _original(self) -> Self:
        """The task without the files that `for_submission` has added."""
        original: Self = vars(self).get("_made_from", self)
        return original

    @property
    def for_reference(self) -> Self:
        # A task that cached itself would hold its tests until the next full garbage collection.
        return self._in_reference_language if self._original.reference_language else self._original

    @cached_property
    def _in_reference_language(self) -> Self:
        return self._original.replace(language=self._original.reference_language)

    def _request(self) -> str:
        title = self._language.title if self._language else "Python"
        return f"Write a {title} program that reads standard input and prints to standard output."

    def _refereed(self, answer: str, sandbox: Sandbox) -> Result:
        if other := self.for_reference._language:
            # If its tools are missing, that must not show only once an answer is slow.
            sandbox.require(self_test_of(other))
        run_reference = functools.partial(self.for_reference._attempt, sandbox)

        def find_limit() -> float:
            if any(submission.verdict == "accepted" for submission in self.submissions):
                return self._jury_limit(sandbox)
            scaled = self._referee.scaled_limit(run_reference)
            # The speed of C++ says little of what Java needs.
            is_faster = self.reference_language not in (None, PYTHON)
            return max(scaled, _LEAST_ACROSS_LANGUAGES) if is_faster else scaled

        return self._referee.judge(
            answer,
            functools.partial(self._attempt, sandbox),
            efficiency=self._is_timed,
            run_reference=run_reference,
            find_limit=find_limit,
        )

    def _jury_limit(self, sandbox: Sandbox) -> float:
        def attempt(submission: Submission) -> Attempt:
            task = self._original.for_submission(submission)
            return task._attempt(sandbox, submission.code, self.run_timeout, True)

        derived = self.jury_limit.derive(self.submissions, attempt, self.time_multiplier)
        return min(derived, self.run_timeout)

    def _run(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        checker, profile = self._checker.prepare(sandbox)
        runnable = self._program.prepare(answer, sandbox)
        if isinstance(runnable, Build):
            outcome = Outcome([], "finished", runnable.isolation or "none")
            failure = "error", f"it does not compile: {first_error(runnable.messages)}"
            return Attempt(self._grade_verdicts([failure], outcome), outcome)
        request = ProgramRequest(runnable.code, checker, self._order.leading)
        started = time.monotonic()
        outcome = sandbox.run(self._job_for(runnable.beside(profile), request, limit, timed))
        found = one_for_each_case(verdicts_in(outcome), len(self.cases))
        if found and self._may_reorder:
            found = self._order.as_listed(found, request.leading, time.monotonic() - started)
        trouble = trouble_in(outcome, self._tests_name)
        return Attempt(self._grade_verdicts(found, outcome), outcome, trouble)

    def _job_for(
        self, runnable: Runnable, request: ProgramRequest, limit: float, timed: bool
    ) -> Job:
        libraries = self._libraries_for("" if self._language else str(runnable.code))
        limit, run_limit = self._limits(limit)
        return Job(
            judge=self._judge,
            task=self._payload,
            answer=_as_sent(request),
            timeout=limit + runnable.startup_seconds,
            run_timeout=run_limit + len(self.cases) * runnable.startup_seconds,
            memory_mb=self.memory_mb + runnable.startup_mb,
            libraries=libraries,
            reuse_judge=self._can_reuse_judge(),
            timed=timed,
            judge_timeout=self._judge_timeout(limit),
            profile=runnable.profile,
            # Another language has passed its own.
            self_test=None if self._language else self.self_test_with(libraries),
        )

    @property
    def runs_ahead(self) -> bool:
        return not (self._language or self._checker.source) and super().runs_ahead

    def _as_sent(self, answer: str) -> str | bytes:
        return _as_sent(ProgramRequest(answer, leading=self._order.leading))

    @property
    def _may_reorder(self) -> bool:
        """Only under `all` does the score not depend on which cases were reached."""
        return self._scoring() == "all" and not self.keep_case_order

    @cached_property
    def _order(self) -> CaseOrder:
        return CaseOrder([len(case.input) for case in self.cases])

    @property
    def _rerun_seconds(self) -> float:
        """How long cases may be tried in one process. Efficiency must not depend on whether."""
        is_short = self.timeout != "auto" and self.timeout < LEAST_TIMEOUT
        if self.process_per_case or self._is_timed or is_short:
            return 0.0
        return self.run_timeout * _SHARE_OF_THE_RUN_IN_ONE_PROCESS

    def _settings(self) -> ProgramSettings:
        return ProgramSettings(
            answer=self._answer_settings,
            cases=[(_as_typed(case.input), case.output.encode()) for case in self.cases],
            order=self._order.usual if self._may_reorder else [*range(len(self.cases))],
            rules=self._checker.rules,
            python_checker=self._checker.python,
            rerun_seconds=self._rerun_seconds,
            stop_at_failure=self._scoring() == "all",
        )

    def _case_input(self, number: int) -> str:
        return f"the input {self.cases[number].input[:300]!r}"

    def _case_ids(self) -> Sequence[str]:
        return case_ids([case.id for case in self.cases])

    def _expected_values(self) -> Sequence[Hashable]:
        outputs = (case.output.lower() if self.ignore_case else case.output for case in self.cases)
        return [tuple(output.split()) for output in outputs]


def _as_sent(request: ProgramRequest) -> str | bytes:
    is_plain = not (request.contest_checker or request.leading)
    return request.program if is_plain and isinstance(request.program, str) else pack(request)


def _as_typed(text: str) -> bytes:
    """Input as a contest's judge gives it: Unix line ends, and one after the last line."""
    text = text.replace("\r\n", "\n")
    return (text if text.endswith("\n") else text + "\n").encode()
