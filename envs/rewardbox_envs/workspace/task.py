"""A workspace that is set up, acted on and verified."""

import json
import re
import textwrap
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

from pydantic import Field, model_validator

from rewardbox import Action, InvalidTask, Result
from rewardbox.authoring import (
    Attempt,
    InteractiveEnvironment,
    Move,
    Once,
    Seconds,
    Trouble,
    Turn,
    answer_of,
    settle,
)
from rewardbox.sandbox import Job, Profile, Remembered, Sandbox, SelfTest
from rewardbox.sandbox.judging import pack
from rewardbox_envs.python.guard.outcomes import Guarding, has_evaluated
from rewardbox_envs.python.libraries import OUR_OWN
from rewardbox_envs.python.self_tests import python_self_test
from rewardbox_envs.python.settings import GuardSettings
from rewardbox_envs.python.task import Library
from rewardbox_envs.python.trouble import trouble_in
from rewardbox_envs.python.verifier.task import read_verdict
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.code_in_replies.blocks import PYTHONS, SHELLS, find_code, last_block
from rewardbox_envs.shared.evaluates_text import runs_what_it_is_given
from rewardbox_envs.shared.units import Unit
from rewardbox_envs.workspace.settings import ActionRequest, CheckRequest, CheckSettings

_HOW_TO_ACT = (
    "You work in a folder whose files last between steps. Give one ```python code block at a time. "
    "It is run there, and you see what it prints. Print DONE when you have finished."
)
# With no input, the known-good answer leaves a sum of 0 in a file.
_KNOWN_GOOD: dict[str, Any] = {
    "kind": "multi_turn",
    "final_verifier_code": "print(1 + int(open('sum').read()))",
}
_KNOWN_GOOD_COMMANDS = "mkdir drafts; echo 0 | cat > drafts/sum; mv drafts/sum sum"


class MultiTurnEnvironment(InteractiveEnvironment):
    """Each piece of code runs confined, in a new process. Only the files last.

    As a single-turn task, the answer is its one action.

    Attributes:
        setup_code: Makes the first files. What it prints follows the prompt.
        step_verifier_code: Runs after each action, and prints that step's reward.
        final_verifier_code: Prints the episode's score, or a verdict as JSON.
        reference: One action that does the whole task.
        timeout: Seconds for each piece of code. `timeout_per_step` is another name for it.
        seed: The set-up and the verifiers find it in `$SEED`. Actions do not.
        libraries: What any of the code may import, besides the standard library.
        shared_process: Let a verifier run the workspace's code itself, and mark the results.
    """

    kind: Literal["multi_turn"] = "multi_turn"
    setup_code: str = Field(default="", repr=False)
    step_verifier_code: str = Field(default="", repr=False)
    final_verifier_code: str = Field(default="", repr=False)
    timeout: Seconds | Literal["auto"] = 30.0
    seed: int = 0
    libraries: tuple[Library, ...] = ()
    shared_process: bool = False

    audit_probes = "rewardbox_envs.workspace.probes:WorkspaceProbes"

    @model_validator(mode="before")
    @classmethod
    def _rename(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if "timeout_per_step" in fields:
            fields = dict(fields)
            fields["timeout"] = fields.pop("timeout_per_step")
        return fields

    @classmethod
    def self_tests(cls, **overrides: Any) -> list[SelfTest]:
        return [_self_test(is_shell, **overrides) for is_shell in (False, True)]

    @property
    def timeout_per_step(self) -> float:
        return 30.0 if self.timeout == "auto" else self.timeout

    @property
    def has_final_verifier(self) -> bool:
        """Without one, an episode has step rewards, and its result is `unscored`."""
        return _has_code(self.final_verifier_code)

    @property
    def prompt(self) -> str:
        return f"{self.task.strip().removesuffix(_HOW_TO_ACT).strip()}\n\n{_HOW_TO_ACT}".strip()

    @property
    def lacks_problem(self) -> bool:
        return not self.task.strip()

    def extract(self, text: str) -> str | None:
        return find_code(text, "", continues=False)

    def read_action(self, reply: str, safe_mode: bool) -> Action:
        """The last block of Python or of shell. A reply with no code ends the episode."""
        commands = answer_of(reply, lambda text: last_block(text, SHELLS))
        # Replies often end by saying how to run their Python.
        if commands and not (safe_mode and answer_of(reply, _any_python)):
            return Action(content=commands, action_type="bash")
        code = answer_of(reply, lambda text: last_block(text, PYTHONS) or self.extract(text))
        return Action(content=code) if code else Action(content=reply, action_type="done")

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        return self._judge_action(Action(content=answer), sandbox)

    def _judge_action(self, action: Action, sandbox: Sandbox) -> Result:
        start = self._start(sandbox)
        if not isinstance(start, Turn):
            return start
        turn = self._run(action, start.state, sandbox)
        result = self._finish(turn.state, 1, sandbox)
        if result.status == "wrong" and turn.status != "passed":
            return result.model_copy(update={"status": turn.status, "feedback": turn.output[-500:]})
        return result

    def play(self, move: Move, sandbox: Sandbox) -> Result:
        if move.phase == "start":
            return self._start(sandbox)
        if move.phase == "finish":
            return self._finish(move.state, move.step, sandbox)
        turn = self._run(move.action, move.state, sandbox)
        verdict = Result(status="wrong", score=0.0)
        if _has_code(self.step_verifier_code):
            verdict = self._verify("step", turn, move.step, sandbox)
        if verdict.score is None:
            return verdict
        status = verdict.status if turn.status == "passed" else turn.status
        done = _says_done(turn.output)
        return turn.model_copy(update={"status": status, "score": verdict.score, "done": done})

    def _start(self, sandbox: Sandbox) -> Result:
        """The set-up is seeded, so once is enough for all of this task's episodes."""
        try:
            return self._started.get(None, lambda: self._set_up(sandbox))
        except InvalidTask as error:
            return Result.unscored(str(error))

    def _set_up(self, sandbox: Sandbox) -> Turn:
        if not _has_code(self.setup_code):
            return Turn(status="passed", score=0.0)
        code = Action(content=textwrap.dedent(self.setup_code))
        turn = self._run(code, "", sandbox, is_set_up=True)
        if turn.status != "passed":
            raise InvalidTask(f"the set-up failed:\n{turn.output}")
        return turn

    def _finish(self, state: str, step: int, sandbox: Sandbox) -> Result:
        if not self.has_final_verifier:
            return Result.unscored("the task has no final_verifier_code")
        return self._verify("final", Turn(status="passed", score=0, state=state), step, sandbox)

    def _run(self, action: Action, state: str, sandbox: Sandbox, is_set_up: bool = False) -> Turn:
        """Run an action. `passed` means only that it ended well."""
        is_shell = action.action_type == "bash"
        given = {"SEED": str(self.seed)} if is_set_up else {}
        request = ActionRequest(state, action.content, is_shell, given)
        outcome = sandbox.run(self._job("ActionJudge", b"", request, is_shell=is_shell))
        notes = outcome.notes
        if "state" not in notes:
            failed, cause = outcome.failure or ("error", notes["problem"])
            output = f"The action was undone, since {cause}."
            return Turn(status=failed, score=0.0, output=output, state=state)
        status: Any = "error" if notes["exit_code"] else "passed"
        return Turn(status=status, score=0.0, output=notes["output"], state=notes["state"])

    def _verify(self, which: str, turn: Turn, step: int, sandbox: Sandbox) -> Result:
        def on_reference(is_guarded: bool = True) -> Attempt:
            start = self._started.get(None, lambda: self._set_up(sandbox))
            solved = self._run(Action(content=self.reference or ""), start.state, sandbox)
            return self._check(which, solved, 1, sandbox, is_guarded)

        def guarded(run: Callable[[bool], Attempt]) -> Attempt:
            guarding = self._verifiers[which].guarding
            return guarding.attempt(run, on_reference if self.reference else None)

        attempt = guarded(partial(self._check, which, turn, step, sandbox))
        control = partial(self._controls.get, which, partial(guarded, on_reference))
        return settle(attempt, control if self.reference else None)

    def _check(
        self, which: str, turn: Turn, step: int, sandbox: Sandbox, is_guarded: bool
    ) -> Attempt:
        verifier = self._verifiers[which]
        task = pack(verifier.settings._replace(guard=GuardSettings(self.task, is_guarded)))
        variables = {"SEED": str(self.seed), "STEP_NUMBER": str(step)}
        request = CheckRequest(turn.state, turn.output, variables)
        outcome = sandbox.run(self._job("CheckJudge", task, request, reuse_judge=False))
        notes = outcome.notes
        is_open = self.shared_process or verifier.is_open or has_evaluated(outcome)
        forgeable = is_open or outcome.isolation == "none"
        if verdict := notes.get("verdict"):
            result = read_verdict(verdict, ("wrong", ""), outcome.isolation, forgeable)
            score = verdict["unclamped"] if which == "step" else verdict["score"]
            return Attempt(result.model_copy(update={"score": score}), outcome)
        failure = notes.get("failure") or outcome.failure or ("error", "it ended the verifier")
        result = read_verdict({}, failure, outcome.isolation, forgeable)
        trouble = trouble_in(outcome, "it")
        if trouble:
            # A library can look at the files unseen, so a reference is the better witness.
            after_contact = trouble.after_contact or bool(self.reference)
            cause = f"the {which} verifier failed:\n{trouble.cause}"
            trouble = Trouble(cause, after_contact, trouble.is_declared)
        return Attempt(result, outcome, trouble)

    @cached_property
    def _verifiers(self) -> dict[str, "_Verifier"]:
        codes = {"step": self.step_verifier_code, "final": self.final_verifier_code}
        return {which: _read_verifier(code, self.shared_process) for which, code in codes.items()}

    def _job(
        self,
        judge: str,
        task: bytes,
        request: ActionRequest | CheckRequest,
        *,
        is_shell: bool = False,
        reuse_judge: bool = True,
    ) -> Job:
        return Job(
            judge=f"rewardbox_envs.workspace.judge:{judge}",
            task=task,
            answer=pack(request),
            timeout=self.timeout_per_step,
            run_timeout=self.timeout_per_step,
            memory_mb=self.memory_mb,
            libraries=self.libraries,
            reuse_judge=reuse_judge,
            profile=Profile(programs=is_shell),
            self_test=_self_test(is_shell, libraries=self.libraries),
        )

    @cached_property
    def _started(self) -> Once[Turn]:
        return Once()

    @cached_property
    def _controls(self) -> Remembered[Attempt]:
        """How each verifier fares on the reference."""
        return Remembered(lambda attempt: attempt.result.passed)


class _Verifier(NamedTuple):
    settings: CheckSettings
    is_open: bool  # it may run what the agent has written
    guarding: Guarding


def _read_verifier(code: str, shared_process: bool) -> _Verifier:
    code = textwrap.dedent(code)
    statements = syntax.parse_leniently(code)
    settings = CheckSettings(
        code, Unit(statements).imported, OUR_OWN, shared_process, GuardSettings()
    )
    return _Verifier(settings, runs_what_it_is_given(statements), Guarding())


def _self_test(is_shell: bool, **overrides: Any) -> SelfTest:
    test = python_self_test("Shell actions" if is_shell else "Workspaces", _KNOWN_GOOD, **overrides)
    if not is_shell:
        return test

    def run(sandbox: Sandbox) -> Result:
        task = MultiTurnEnvironment(**{**_KNOWN_GOOD, **overrides})
        return task._judge_action(Action(content=_KNOWN_GOOD_COMMANDS, action_type="bash"), sandbox)

    return SelfTest(test.name, run, "They need bash and coreutils in /bin or /usr/bin.")


def _any_python(text: str) -> str | None:
    return last_block(text, PYTHONS, among=PYTHONS)


def _says_done(output: str) -> bool:
    """Only the last line counts, since a file that is printed may hold the word."""
    line = output.strip().rpartition("\n")[2].strip()
    try:
        return line == "DONE" or json.loads(line).get("done") is True
    except (ValueError, AttributeError, RecursionError):
        return False


def _has_code(source: str) -> bool:
    return bool(re.search(r"^[ \t]*+[^#\s]", source, re.M))
