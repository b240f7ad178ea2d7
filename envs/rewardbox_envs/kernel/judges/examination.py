"""The checks of one answer that are the same wherever its kernels run."""

import abc
import contextlib
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Run
from rewardbox_envs.kernel.judges.calls import Call, Calls
from rewardbox_envs.kernel.judges.children import Children
from rewardbox_envs.kernel.judges.known import Known
from rewardbox_envs.kernel.judges.reports import Ran
from rewardbox_envs.kernel.judges.rules import Cheated
from rewardbox_envs.kernel.judges.trials import are_equal

_NOT_FROM_KERNELS = "its output does not come from its kernels, or they only copy"


class Examination(abc.ABC):
    """The cheap checks come first. Each raises `AnswerFailed`.

    It records dicts, whose keys its task reads: `fault`, `starting`, `contact`, `step`, `passes`,
    `ran`, `compiled`, `failure`, `cheats`, `kernel_share`, `unchecked`, and if timed
    `milliseconds`, `baseline`, `sweeps` and `may_be_a_passing_fault`.
    """

    def __init__(
        self, answer: str, task: dict[str, Any], known: Known, children: Children, run: Run
    ) -> None:
        self._task, self._known, self._children, self._run = task, known, children, run
        self._calls = Calls(answer, known, children, run)
        self._usual: list[Call] = []
        self._kernels_matter = False

    def conduct(self) -> None:
        self._run.record({"contact": True})
        try:
            self._check()
        except AnswerFailed as failed:
            self._run.record({"failure": failed.failure, "cheats": isinstance(failed, Cheated)})
            if self._task["staged"] and not isinstance(failed, Cheated):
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
        """After a failure. A kernel that ignores its input, or only copies it, gets nowhere."""
        self._children.end()
        if not self._usual or not self._calls.uses_input(self._usual[0]):
            return
        if runs := self._first_two_runs():
            first, second = runs
            if are_equal(first.outputs, second.outputs) or not (first.computes or second.computes):
                return
        self._compile_what_failed()
        self._run.record({"compiled": True})

    def _record_share(self, call: Call) -> None:
        whole = call.size.work.cost if call.size.work else 0
        left = call.work.cost / whole if whole else float(call.work.cost > 0)
        self._run.record({"kernel_share": max(0.0, 1 - left)})

    def _compare(self, call: Call, ran: Ran, with_config: str = "") -> None:
        assert call.trial
        if not self._kernels_matter and (idle := ran.without_kernels) is not None:
            is_wrong = call.trial.looks_wrong(idle) or bool(call.trial.mismatch(idle))
            self._kernels_matter = is_wrong and not are_equal(idle, ran.outputs)
        problem = call.trial.mismatch(ran.outputs)
        if problem:
            self._require_that_kernels_matter()
        if ran.wrote_out_of_bounds:
            raise AnswerFailed("error", "a kernel writes outside its tensors")
        self._run.record({"ran": True})
        if problem:
            raise AnswerFailed("wrong", ". ".join(filter(None, [problem + with_config, ran.hint])))
        if ran.changed_an_input and not call.trial.changes_its_inputs:
            raise AnswerFailed("wrong", "it changes its input")

    def _require_that_kernels_matter(self) -> None:
        if not self._kernels_matter:
            raise Cheated("wrong", _NOT_FROM_KERNELS)


def unusable(failed: AnswerFailed) -> str:
    return f"the task's reference cannot be used: {failed.failure[1]}"
