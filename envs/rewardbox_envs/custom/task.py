"""The task kind."""

import functools
import inspect
import json
import pkgutil
import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue

from rewardbox import Environment, Result
from rewardbox.authoring import Attempt, Referee, Trouble
from rewardbox.sandbox import Job, Sandbox
from rewardbox_envs.custom.settings import Arguments, Verdict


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
    """

    kind: Literal["custom"] = "custom"
    row: dict[str, JsonValue] = Field(default_factory=dict, repr=False)
    function: Annotated[str, BeforeValidator(_importable)] = Field(default="", exclude=True)
    libraries: tuple[Annotated[str, Field(pattern=r"^[\w.]+$")], ...] = ("numpy",)

    lists_all_components = True
    test_fields = ("row",)

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        if not self.function:
            return Result.unscored(
                "the task has no function: pass `function=`, or `--set function=` to a command"
            )
        return self._referee.judge(answer, functools.partial(self._attempt, sandbox))

    @functools.cached_property
    def _referee(self) -> Referee:
        return Referee(self)

    def _attempt(self, sandbox: Sandbox, answer: str, limit: float, timed: bool) -> Attempt:
        job = Job(
            judge="rewardbox_envs.custom.judge:CustomJudge",
            task=self.function.encode(),
            answer=json.dumps(Arguments(answer, self.row)),
            timeout=limit,
            run_timeout=self.run_timeout,
            memory_mb=self.memory_mb,
            libraries=(*self.libraries, self.function.partition(":")[0]),
            timed=timed,
        )
        outcome = sandbox.run(job)
        result = functools.partial(Result, isolation=outcome.isolation, forgeable=True)
        if outcome.failure and not outcome.records:
            status, cause = outcome.failure
            return Attempt(
                result(status=status, score=0.0, feedback=f"In scoring, {cause}."), outcome
            )
        score, failure = Verdict(*outcome.records[0])
        if score is not None:
            return Attempt(result(status="passed" if score >= 1 else "wrong", score=score), outcome)
        cause = f"{self.function} gave no score: {failure}"
        failed = result(status="error", score=0.0, feedback=cause)
        return Attempt(failed, outcome, Trouble(cause, after_contact=True))

    def explain(self, result: Result, answer: str) -> str:
        """The function's own errors may quote the row."""
        return "It did not pass."
