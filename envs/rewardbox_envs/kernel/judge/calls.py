"""Having an answer's calls traced and run, in whichever child each takes."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange import precision
from rewardbox_envs.kernel.exchange.replies import Depth, Ran, Surveyed
from rewardbox_envs.kernel.exchange.torch_work import TorchWork, outputs_of, types_in
from rewardbox_envs.kernel.exchange.trials import Size, Trial
from rewardbox_envs.kernel.judge import rules
from rewardbox_envs.kernel.judge.children import UNREADABLE, Children
from rewardbox_envs.kernel.report import Report


class TracedCall(NamedTuple):
    """One call of the answer at some size. It has no trial if it was traced without data."""

    size: Size
    plan: Any
    constants: list[Any]
    work: TorchWork
    trial: Trial | None

    @property
    def is_cut(self) -> bool:
        return self.trial is None and bool(self.plan.get("is_cut"))


class Calls:
    """Each method starts the child that it needs, and raises `AnswerFailed`."""

    def __init__(self, children: Children, full: Size | None) -> None:
        self._children, self._full = children, full
        self._surveys: dict[
            tuple[int, Depth], tuple[Any, Surveyed]
        ] = {}  # a held plan keeps its id

    def trace(self, size: Size) -> list[TracedCall]:
        Report(step="in its own Python").record(self._children.run)
        self._children.start("tracer")
        calls = []
        with self.at(size):
            self._children.ask_tracer("build", size.model)
            for number, arguments in enumerate(size.calls):
                plan, constants = self._children.ask_tracer("call", arguments)
                work = self._checked(plan, arguments["layout"], size)
                trial = size.trials[number] if size.trials else None
                calls.append(TracedCall(size, plan, constants, work, trial))
        return calls

    def run(self, call: TracedCall, **options: Any) -> Ran:
        assert call.trial
        inputs = call.trial.memories
        memories = [*inputs, *call.constants]
        ran: Ran = self.ask("run", call, *memories, input_count=len(inputs), **options)
        return ran

    def survey(self, call: TracedCall, depth: Depth = "quick") -> Surveyed:
        if (key := (id(call.plan), depth)) not in self._surveys:
            products = call.size.work.products if call.size.work and not call.is_cut else 0
            found = self.ask("survey", call, depth=depth, wanted_products=products)
            self._surveys[key] = call.plan, found
        return self._surveys[key][1]

    def weighed(self, call: TracedCall) -> TorchWork:
        """What it leaves to torch, with the products counted. That must be less than all."""
        products = self.ask("products", call) if call.work.operators else 0
        work = call.work._replace(products=products)
        if not call.is_cut:
            rules.check_savings(work, call.size.work)
        return work

    def ask(self, method: str, call: TracedCall, *memories: Any, **options: Any) -> Any:
        """Ask the runner about the call's plan."""
        self._children.start("runner")
        step = "compiling its kernels" if method == "compile" else "running its kernels"
        Report(step=step).record(self._children.run)
        with self.at(call.size):
            return self._children.ask(method, *memories, plan=call.plan, **options)

    @contextlib.contextmanager
    def at(self, size: Size) -> Iterator[None]:
        """Where sizes vary, a failure says at which."""
        try:
            yield
        except AnswerFailed as failed:
            if self._full and not isinstance(failed, rules.Cheated):
                which = "the task's own size" if size is self._full else size
                failed.failure = failed.failure[0], f"with {which}, {failed.failure[1]}"
            raise

    def _checked(self, plan: Any, layout: Any, size: Size) -> TorchWork:
        is_hybrid, coarse = self._children.settings.hybrid, self._children.disclosed.coarse_types
        is_scaled = self._full is not None and size is not self._full
        try:
            work = rules.check_plan(plan, layout, size, is_hybrid=is_hybrid, is_scaled=is_scaled)
            precision.check(types_in(plan["steps"]), coarse, "it keeps a tensor as")
            outputs_of(plan)  # so that whatever reads them later can trust their form
        except Exception:
            raise AnswerFailed(*UNREADABLE) from None
        return work
