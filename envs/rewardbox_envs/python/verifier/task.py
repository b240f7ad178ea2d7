"""An answer that is scored by a program of the task's own."""

import ast
import json
import textwrap
from functools import cached_property
from types import CodeType
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, JsonValue, model_validator

from rewardbox import CaseResult, Result
from rewardbox.authoring import Isolation, Seconds
from rewardbox.sandbox import Outcome
from rewardbox_envs.python.guard import comparisons
from rewardbox_envs.python.shared_process import MayShareItsProcess, Sharing
from rewardbox_envs.python.verifier.settings import VerifierSettings
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.evaluates_text import runs_what_it_is_given
from rewardbox_envs.shared.units import Unit, spread

_HEADER = "def verify(solution_path, test_cases_path=None): pass"
_WAYS_TO_PRINT = {"print", "stdout"}


class VerifierTask(MayShareItsProcess):
    """Runs a verifier, confined, in one process and the answer in another.

    Attributes:
        verifier: A module that defines `verify(solution_path, test_cases_path)`; the body of that
            function; or a script that takes those paths and prints JSON. It gives a bool, a score,
            or a dict of `score`, `passed`, `details`, `reward_components` and `cases`.
        cases: Data for the verifier to read from `test_cases_path`. The answer cannot.
        shared_process: Let the verifier run the answer in its own process, and mark the results.
            With `auto`, it does so only if it cannot work apart.
        show_details: Give the verifier's own words to the model in an episode. Set it only if they
            hold no expected value.

    >>> from rewardbox import Scorer
    >>> task = VerifierTask(verifier="return len(load_solution().greet()) / 10")
    >>> Scorer().run(task, "def greet(): return 'hi'").score
    0.2
    """

    kind: Literal["verifier"] = "verifier"
    timeout: Seconds | Literal["auto"] = 30.0
    verifier: str = Field(repr=False)
    cases: tuple[JsonValue, ...] | None = Field(default=None, repr=False)
    shared_process: Sharing = False
    show_details: bool = False

    audit_probes = "rewardbox_envs.python.probing.functions:StubProbes"
    _judge: ClassVar[str] = "rewardbox_envs.python.preload:VerifierJudge"
    _tests_name: ClassVar[str] = "the verifier"
    _known_good: ClassVar[tuple[str, dict[str, Any]]] = (
        "Python under a verifier",
        {"kind": "verifier", "verifier": "return load_solution().add(2, 3) == 5"},
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        _ = self._program
        return self

    @property
    def inferred(self) -> dict[str, str]:
        form = "a script that prints JSON" if self._program[0] else "a function that gives a score"
        return super().inferred | {"verifier": form}

    def explain(self, result: Result, answer: str) -> str:
        if not self.show_details:
            feedback = f"It scored {result.score or 0:.2g}."
            if result.status != "wrong":
                failure, _, _verifiers_words = result.feedback.partition("\n")
                feedback = f"{feedback} {failure}".rstrip()
            result = result.model_copy(update={"feedback": feedback})
        return super().explain(result, answer)

    @cached_property
    def _runs_what_it_is_given(self) -> bool:
        return runs_what_it_is_given(self._statements)

    def _judge_runs_the_answer(self) -> bool:
        return self._shares_its_process

    @property
    def _seems_to_need_one_process(self) -> bool:
        return self._runs_what_it_is_given or "runpy" in self._whole.mentions

    @cached_property
    def _statements(self) -> list[ast.stmt]:
        return syntax.parse(textwrap.dedent(self.verifier), "the verifier")

    @cached_property
    def _whole(self) -> Unit:
        return Unit(self._statements)

    @cached_property
    def _program(self) -> tuple[bool, CodeType]:
        """Whether it is a script, and the code of that or of a module that defines `verify`."""
        statements = self._statements
        shown = comparisons.shown(statements) if self._shares_its_process else statements
        if any(map(_returns, statements)):
            [function] = syntax.parse(_HEADER, "the verifier")
            function.body = shown  # type: ignore[attr-defined]
            return False, syntax.to_code([function], "the verifier")
        return _is_script(statements), syntax.to_code(shown, "the verifier")

    def _settings(self) -> VerifierSettings:
        return VerifierSettings(
            answer=self._answer_settings,
            verifier=self._program[1],
            is_script=self._program[0],
            modules=sorted(self._whole.imported),
            uses_subprocess="subprocess" in self._whole.mentions,
            cases=None if self.cases is None else json.dumps(self.cases).encode(),
            shared_process=self._shares_its_process,
        )

    def _own_code(self) -> str:
        return self.starter + self.verifier

    def _code_that_imports(self) -> list[str]:
        return [*super()._code_that_imports(), self.verifier]

    def _can_reuse_judge(self) -> bool:
        return False

    def _grade(self, outcome: Outcome) -> Result:
        notes = outcome.notes
        failure: Any = notes.get("failure") or outcome.failure or ("wrong", "")
        verdict = notes.get("verdict") or {"details": notes.get("details")}
        return read_verdict(verdict, failure, outcome.isolation, self._is_forgeable(outcome))


def read_verdict(
    verdict: dict[str, Any], failure: Any, isolation: Isolation, forgeable: bool
) -> Result:
    """A verifier's verdict as a result. `failure` is the status and message for one that fails.

    Unless the status is `passed` or `wrong`, the feedback's first line is ours, and so is safe to
    show a model.
    """
    score, details = verdict.get("score", 0.0), verdict.get("details")
    status: Any = "passed" if verdict.get("passed") else failure[0]
    if details and status not in ("passed", "wrong"):
        details = f"{failure[1]}\n{details}"
    return Result(
        status=status,
        score=score,
        cases=tuple(
            CaseResult(id=case_id, status="passed" if passed else "wrong", error=error or None)
            for case_id, passed, error in verdict.get("cases", ())
        ),
        reward_components={"correctness": score, **verdict.get("components", {})},
        feedback=details or failure[1],
        isolation=isolation,
        forgeable=forgeable,
    )


def _is_script(statements: list[ast.stmt]) -> bool:
    """It is a function if it defines `verify`, unless that is only a step towards printing JSON."""
    verify = next(
        (s for s in statements if isinstance(s, syntax.Function) and s.name == "verify"), None
    )
    takes_a_path = verify and (verify.args.args or verify.args.posonlyargs or verify.args.vararg)
    if not (verify and takes_a_path and any(map(_returns, verify.body))):
        if _reaches(_WAYS_TO_PRINT, statements, statements):
            return True
        if verify is None:
            raise ValueError("the verifier must define verify(), return a score, or print JSON")
    others = [statement for statement in statements if statement is not verify]
    guards = [*filter(syntax.is_main_guard, statements)]
    return _reaches({"dump", "dumps"}, guards, others) and _reaches(_WAYS_TO_PRINT, guards, others)


def _reaches(names: set[str], start: list[ast.stmt], module: list[ast.stmt]) -> bool:
    """Whether some code uses one of these names or attributes, itself or through a function."""
    units = [Unit([statement]) for statement in module]
    users = {name for unit in units if names & unit.mentions for name in unit.defines}
    return bool(Unit(start).mentions & (names | spread(users, units)))


def _returns(node: ast.AST) -> bool:
    if isinstance(node, syntax.Definition | ast.expr):
        return False
    return isinstance(node, ast.Return) or any(map(_returns, ast.iter_child_nodes(node)))
