"""The task kind."""

import ast
import functools
import inspect
import json
import logging
import os
import pkgutil
import re
from collections import Counter
from string import ascii_letters, digits
from types import CodeType
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, FiniteFloat, JsonValue

from rewardbox import Environment, Result
from rewardbox.authoring import OMITTED_AT_DEFAULT, Attempt, Once, Referee, Trouble
from rewardbox.sandbox import Job, Outcome, Sandbox
from rewardbox.sandbox.judging import pack
from rewardbox_envs.custom.blame import is_about_the_row
from rewardbox_envs.custom.settings import Request, Settings, Verdict
from rewardbox_envs.python.guard import comparisons
from rewardbox_envs.python.guard.outcomes import Guarding, has_evaluated
from rewardbox_envs.shared.evaluates_text import runs_what_it_is_given

_log = logging.getLogger("rewardbox")
_WRONG_ANSWERS = ("", "0", "1", "I do not know.")
_CHANGES = [str.maketrans(old, old[1:] + old[0]) for old in (digits, ascii_letters)]


def _importable(function: object) -> object:
    """The name by which a sandbox can import a function, which is tried here first."""
    if inspect.isfunction(function):
        function = f"{function.__module__}:{function.__qualname__}"
    if not function:
        return ""
    if not re.fullmatch(r"(?!__main__:)[\w.]+:\w+", str(function)):
        raise ValueError(
            f"{function!r:.80} cannot be imported. Define it at the top of a module other than "
            "the script that is running, and name it as `module:function`"
        )
    try:
        inspect.signature(pkgutil.resolve_name(str(function))).bind("answer", {})
    except ModuleNotFoundError as error:
        raise ValueError(
            f"{function} cannot be imported: {error}. Install it, or put its folder on PYTHONPATH"
        ) from None
    except Exception as error:  # an import may fail in any way
        raise ValueError(f"{function} cannot be called as f(answer, row): {error}") from None
    return function


class CustomTask(Environment):
    """A row, whose answers `function(answer, row)` scores in the sandbox. 1 or more is a pass.

    Attributes:
        row: What the function is given beside the answer.
        function: The function, or `module:function`. It is never stored, so no row can name it.
        libraries: Further modules whose files the function needs while it runs.
        failure_score: What a crash, a broken limit, a cheat or no answer earns. By default it is
            the least that the function gives a few wrong answers, and at most 0.
    """

    kind: Literal["custom"] = "custom"
    row: dict[str, JsonValue] = Field(default_factory=dict, repr=False)
    function: Annotated[str, BeforeValidator(_importable)] = Field(default="", exclude=True)
    libraries: tuple[Annotated[str, Field(pattern=r"^[\w.]+$")], ...] = ("numpy",)
    failure_score: Annotated[FiniteFloat | None, OMITTED_AT_DEFAULT] = None

    lists_all_components = True
    judges_no_answer = True
    audit_probes = "rewardbox_envs.custom.probes:CustomProbes"
    test_fields = ("row",)

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        if not self.function:
            return Result.unscored(
                "the task has no function: pass `function=`, or `--set function=` to a command"
            )
        if not answer:
            result = self.no_answer("No answer was found in the reply.")
        else:
            result = self._referee.judge(
                answer,
                functools.partial(self._attempt, sandbox),
                run_reference=functools.partial(self._guarded, sandbox),
            )
        if result.score is None or (result.status in ("passed", "wrong") and not result.cheat):
            return result
        controls = self._on_wrong_answers(sandbox)
        if result.status == "error" and (cause := _lack_among(controls)):
            return Result.unscored(f"{self.function} fails whatever the answer is: {cause}")
        scores = [v.score for v in _verdicts(controls) if v.score is not None]
        lowest = min([0.0, *scores]) if self.failure_score is None else self.failure_score
        return result.model_copy(update={"score": lowest})

    @functools.cached_property
    def _referee(self) -> Referee:
        return Referee(self)

    @functools.cached_property
    def _guarding(self) -> Guarding:
        return Guarding()

    @functools.cached_property
    def _controls(self) -> Once[Outcome]:
        return Once()

    @property
    def _changed_references(self) -> list[str]:
        """They keep its form, so they may get a score where other wrong answers crash."""
        return [(self.reference or "").translate(table) for table in _CHANGES]

    @property
    def _wrong_answers(self) -> list[str]:
        return [*dict.fromkeys([*_WRONG_ANSWERS, *self._changed_references])]

    def _on_wrong_answers(self, sandbox: Sandbox) -> Outcome:
        texts, limit = self._wrong_answers, self._referee.first_limit
        return self._controls.get(None, lambda: self._run(sandbox, texts, limit, False).outcome)

    def _attempt(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        """Its `trouble` is kept only if the reference shows the same fault in the function."""
        attempt = self._guarded(sandbox, answer, limit, timed)
        if not (attempt.trouble and self.reference):
            return attempt
        control = self._referee.reference_attempt(functools.partial(self._guarded, sandbox))
        if _places(control.outcome) == _places(attempt.outcome):
            if self._shows_a_bug(sandbox, control.outcome):
                return attempt
            _warn_of_doubt(self.function, *_places(control.outcome))
        return attempt._replace(trouble=None)

    def _shows_a_bug(self, sandbox: Sandbox, on_reference: Outcome) -> bool:
        """Whether the function's failure on the reference is not for want of a reply's form."""
        function, span = pkgutil.resolve_name(self.function), _verdicts(on_reference)[0].span
        if is_about_the_row(function, span, has_evaluated(on_reference)):
            return True
        tried = zip(self._wrong_answers, _verdicts(self._on_wrong_answers(sandbox)), strict=False)
        return any(text in self._changed_references and v.score is not None for text, v in tried)

    def _guarded(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        run = functools.partial(self._run, sandbox)
        on_reference = functools.partial(run, [self.reference or ""], self.run_timeout, False)
        return self._guarding.attempt(
            functools.partial(run, [answer], limit, timed), on_reference if self.reference else None
        )

    def _run(
        self, sandbox: Sandbox, texts: list[str], limit: float, timed: bool, is_guarded: bool = True
    ) -> Attempt:
        request = Request(texts, self.row, self.task, self.reference or "", is_guarded)
        job = Job(
            judge="rewardbox_envs.custom.judge:CustomJudge",
            task=_settings_of(self.function),
            answer=json.dumps(request),
            timeout=limit,
            run_timeout=self.run_timeout,
            memory_mb=self.memory_mb,
            libraries=(*self.libraries, self.function.partition(":")[0]),
            timed=timed,
        )
        outcome = sandbox.run(job)
        result = functools.partial(Result, isolation=outcome.isolation, forgeable=True)
        verdict, *_ = *_verdicts(outcome), None
        if verdict is None:
            status, cause = outcome.failure or ("error", "its process ended")
            return Attempt(
                result(status=status, score=0.0, feedback=f"In scoring, {cause}."), outcome
            )
        if (score := verdict.score) is not None:
            return Attempt(result(status="passed" if score >= 1 else "wrong", score=score), outcome)
        cause = f"{self.function} gave no score: {verdict.failure}"
        failed = result(status="error", score=0.0, feedback=cause)
        return Attempt(failed, outcome, Trouble(cause, after_contact=True))

    def explain(self, result: Result, answer: str) -> str:
        """The function's own errors may quote the row."""
        return "It did not pass."


@functools.cache
def _settings_of(function: str) -> bytes:
    """A module that evaluates text is rewritten as a checker is, if its source can be had."""
    module = pkgutil.resolve_name(function.partition(":")[0])
    try:
        file, statements = inspect.getfile(module), ast.parse(inspect.getsource(module)).body
    except (OSError, TypeError, SyntaxError):
        file, statements = "", []
    if not runs_what_it_is_given(statements):
        return pack(Settings(function, []))
    plain, shown = (
        _functions_in(body, file) for body in (statements, comparisons.shown(statements))
    )
    return pack(Settings(function, [(plain[key], shown[key]) for key in plain if key in shown]))


def _functions_in(statements: list[ast.stmt], file: str) -> dict[tuple[str, int], CodeType]:
    module = compile(ast.Module(statements, []), file, "exec", dont_inherit=True, optimize=0)
    codes = [constant for constant in module.co_consts if isinstance(constant, CodeType)]
    return {(code.co_name, code.co_firstlineno): code for code in codes}


def _verdicts(outcome: Outcome) -> list[Verdict]:
    return [Verdict(*record) for record in outcome.records if isinstance(record, list)]


def _places(outcome: Outcome) -> list[str]:
    return [verdict.place for verdict in _verdicts(outcome)]


@functools.cache
def _warn_of_doubt(function: str, place: str) -> None:
    _log.warning(
        "%s fails on a row's known answer as it does on a reply (%s), and that reply is scored as "
        "wrong. That is right if the known answer lacks a reply's form. If not, mend the function.",
        function,
        place.replace(":", " at line ", 1),
    )


def _is_an_own_file(verdict: Verdict) -> bool:
    return verdict.place.startswith("FileNotFoundError") and not os.path.isabs(verdict.lacking)


def _lack_among(controls: Outcome) -> str:
    """The failure of two controls that lacked the same thing, which was thus no part of either."""
    failed = [verdict for verdict in _verdicts(controls) if verdict.lacking]
    if has_evaluated(controls):  # a reply's code may be meant to make a file in its own folder
        failed = [v for v in failed if not _is_an_own_file(v)]
    lacking = Counter(verdict.lacking for verdict in failed)
    return next((verdict.failure for verdict in failed if lacking[verdict.lacking] > 1), "")
