"""Having an answer's calls traced and run, in whichever child each takes."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from rewardbox.sandbox.judging import AnswerFailed, Run
from rewardbox_envs.kernel.judges import precision, rules
from rewardbox_envs.kernel.judges.children import UNREADABLE, Children
from rewardbox_envs.kernel.judges.known import Known
from rewardbox_envs.kernel.judges.reports import Ran, Surveyed
from rewardbox_envs.kernel.judges.trials import Size, Trial
from rewardbox_envs.kernel.judges.work import Work


class Call(NamedTuple):
    """One call of the answer at some size. It has no trial if it was traced hollow."""

    size: Size
    plan: Any
    constants: list[Any]
    work: Work
    trial: Trial | None

    @property
    def is_cut(self) -> bool:
        return self.trial is None and bool(self.plan.get("is_cut"))


class Calls:
    """Each method starts the child that it needs, and raises `AnswerFailed`."""

    def __init__(self, answer: str, known: Known, children: Children, run: Run) -> None:
        self._answer, self._known, self._children, self._run = answer, known, children, run
        self._lowered: dict[str, str] = {}

    def trace(self, size: Size) -> list[Call]:
        if self._children.role != "tracer":
            self.leave_the_runner()
            self._run.record({"step": "in its own Python"})
            self._children.start_tracer(self._answer, self._known.settings)
        calls = []
        with self.at(size):
            self._children.ask_tracer("build", size.model)
            for number, arguments in enumerate(size.calls):
                plan, constants = self._children.ask_tracer("call", arguments)
                work = self._checked(plan, arguments["layout"], size)
                trial = size.trials[number] if size.trials else None
                calls.append(Call(size, plan, constants, work, trial))
        return calls

    def run(self, call: Call, **options: Any) -> Ran:
        assert call.trial
        inputs = call.trial.memories
        memories = [*inputs, *call.constants]
        return Ran(*self._ask(call, "run", memories, input_count=len(inputs), **options))

    def survey(self, call: Call, *, is_thorough: bool = False) -> Surveyed:
        return Surveyed(*self._ask(call, "survey", [], is_thorough=is_thorough))

    def uses_input(self, call: Call) -> bool:
        return bool(self._ask(call, "uses_input", []))

    def compile(self, call: Call) -> None:
        """It comes last, since it changes how the runner compiles."""
        self._ask(call, "compile", [])

    def start_the_runner(self) -> None:
        if self._children.role != "runner":
            self._children.start("runner", self._known.settings | {"lowered": self._lowered})

    def leave_the_runner(self) -> None:
        """Keep what it has compiled, for the next one."""
        if self._children.role == "runner":
            self._lowered = self._children.ask("lowered")

    @contextlib.contextmanager
    def at(self, size: Size) -> Iterator[None]:
        """Where sizes vary, a failure says at which."""
        try:
            yield
        except AnswerFailed as failed:
            if self._known.full and not isinstance(failed, rules.Cheated):
                which = "the task's own size" if size is self._known.full else size
                failed.failure = failed.failure[0], f"with {which}, {failed.failure[1]}"
            raise

    def _ask(self, call: Call, method: str, memories: list[Any], **options: Any) -> Any:
        self.start_the_runner()
        step = "compiling its kernels" if method == "compile" else "running its kernels"
        self._run.record({"step": step})
        with self.at(call.size):
            return self._children.ask(method, memories, plan=call.plan, **options)

    def _checked(self, plan: Any, layout: Any, size: Size) -> Work:
        known = self._known
        is_scaled = known.full is not None and size is not known.full
        try:
            is_hybrid = known.settings["hybrid"]
            work = rules.check_plan(plan, layout, size, is_hybrid=is_hybrid, is_scaled=is_scaled)
            precision.check_plan(plan, known.settings["coarse_types"])
        except Exception:
            raise AnswerFailed(*UNREADABLE) from None
        return work
