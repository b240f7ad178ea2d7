"""The checks of one answer that are the same wherever its kernels run."""

import abc
import contextlib

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange.replies import Drawn, Ran
from rewardbox_envs.kernel.exchange.torch_work import shapes_in
from rewardbox_envs.kernel.exchange.trials import are_equal
from rewardbox_envs.kernel.judge.calls import Calls, TracedCall
from rewardbox_envs.kernel.judge.children import Children
from rewardbox_envs.kernel.judge.rules import Cheated
from rewardbox_envs.kernel.report import Report

_NOT_FROM_KERNELS = "its output does not come from its kernels, or they only copy or cancel out"


class Examination(abc.ABC):
    """The cheap checks come first. Each raises `AnswerFailed`."""

    def __init__(self, children: Children, drawn: Drawn) -> None:
        self._children, self._drawn = children, drawn
        self._run, self._settings = children.run, children.settings
        self._calls = Calls(children, drawn.full)
        self._usual: list[TracedCall] = []
        self._kernels_matter = False
        children.is_patient = drawn.is_heavy
        children.disclosed = children.disclosed._replace(
            target=drawn.target, coarse_types=drawn.coarse_types, rescalings=drawn.rescalings
        )

    def conduct(self) -> None:
        Report(has_met_answer=True).record(self._run)
        try:
            self._check()
            Report(compiled=True).record(self._run)
        except AnswerFailed as failed:
            Report(failure=failed.failure, cheats=isinstance(failed, Cheated)).record(self._run)
            if self._settings.staged and not isinstance(failed, Cheated):
                with contextlib.suppress(AnswerFailed):
                    self._find_its_stage()

    @abc.abstractmethod
    def _check(self) -> None: ...

    @abc.abstractmethod
    def _first_two_runs(self) -> list[Ran]:
        """Those of a failed answer, watched for kernels that only copy, if it can be run."""

    @abc.abstractmethod
    def _compile_what_failed(self) -> None: ...

    def _find_its_stage(self) -> None:
        """After a failure. An answer that could have been written for any task gets nowhere."""
        self._children.end()
        if not (self._usual and _fits_the_task(self._usual[0])):
            return
        if not self._calls.ask("computes_from_input", self._usual[0], counts_rescaling=False):
            return
        if runs := self._first_two_runs():
            first, second = runs
            if are_equal(first.outputs, second.outputs) or not (first.computes or second.computes):
                return
        self._compile_what_failed()
        Report(compiled=True).record(self._run)

    def _weigh(self, calls: list[TracedCall]) -> None:
        """The kernels' share is that in the last call."""
        left = [self._calls.weighed(call).cost for call in calls][-1]
        whole = calls[-1].size.work.cost if calls[-1].size.work else 0
        share = 1 - left / whole if whole else float(not left)
        Report(kernel_share=max(0.0, share)).record(self._run)
        if left and not self._calls.ask("computes_from_input", calls[0], counts_rescaling=True):
            raise Cheated("wrong", _NOT_FROM_KERNELS)

    def _compare(self, call: TracedCall, ran: Ran, with_config: str = "") -> None:
        assert call.trial
        if not self._kernels_matter and (idle := ran.without_kernels) is not None:
            is_wrong = call.trial.looks_wrong(idle) or bool(call.trial.mismatch(idle))
            self._kernels_matter = is_wrong and not are_equal(idle, ran.outputs)
        problem = call.trial.mismatch(ran.outputs)
        if problem and not any(output.isnan().all() for output in ran.outputs):
            self._require_that_kernels_matter()
        if ran.wrote_out_of_bounds:
            raise AnswerFailed("error", "a kernel writes outside its tensors")
        Report(ran=True).record(self._run)
        if problem:
            raise AnswerFailed("wrong", ". ".join(filter(None, [problem + with_config, ran.hint])))
        if ran.changed_an_input and not call.trial.changes_its_inputs:
            raise AnswerFailed("wrong", "it changes its input")

    def _require_that_kernels_matter(self) -> None:
        if not self._kernels_matter:
            raise Cheated("wrong", _NOT_FROM_KERNELS)


def _fits_the_task(call: TracedCall) -> bool:
    """Whether it has the right shapes, and takes every input and some weight, as the task does."""
    assert call.trial
    shapes = [[*each.exact.shape] for each in call.trial.expected]
    wanted = call.size.work.sources if call.size.work and not call.plan.get("reads_values") else ()
    return [*shapes_in(call.plan["outputs"])] == shapes and {*wanted} <= {*call.work.sources}


def unusable(failed: AnswerFailed) -> Report:
    return Report(fault=f"the task's reference cannot be used: {failed.failure[1]}")
