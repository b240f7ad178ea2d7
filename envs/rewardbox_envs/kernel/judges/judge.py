"""Judging one answer: record its plans, run them, compare, and then compile or time them.

It records dicts, whose keys its task reads: `fault`, `starting`, `contact`, `step`, `passes`,
`ran`, `compiled`, `failure`, `cheats`, `kernel_share`, `unchecked`, and if timed `milliseconds`,
`baseline` and `sweeps`.
"""

import contextlib
import marshal
import time
from typing import Any

import torch

from rewardbox.sandbox.judging import AnswerFailed, Run
from rewardbox_envs.kernel.judges import full_size
from rewardbox_envs.kernel.judges.calls import Call, Calls
from rewardbox_envs.kernel.judges.children import Children
from rewardbox_envs.kernel.judges.known import Known
from rewardbox_envs.kernel.judges.plan import MOST_FOLLOWED
from rewardbox_envs.kernel.judges.reports import Part, Ran, Use
from rewardbox_envs.kernel.judges.rules import Cheated

_REPEATS = 10
# What the judge's clock sees and the device's does not: messages, and Python between launches.
_OVERHEAD_MILLISECONDS = 0.3
_SHARE_FOR_A_LARGER_SIZE = 1 / 4  # of the time that there is to spare
_NOT_FROM_KERNELS = "its output does not come from its kernels, or they only copy"


class KernelJudge:
    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        self._known: Known | None = None

    def __call__(self, answer: str, run: Run) -> None:
        children = Children(run, self._task)
        try:
            self._known = self._known or Known(self._task, children)
        except AnswerFailed as failed:
            run.record({"fault": f"the task's reference cannot be used: {failed.failure[1]}"})
            return
        run.record({"contact": True})
        children.is_patient = self._known.is_heavy
        examination = Examination(answer, self._task, self._known, children, run)
        try:
            examination.check()
        except AnswerFailed as failed:
            run.record({"failure": failed.failure, "cheats": isinstance(failed, Cheated)})
            if self._task["staged"] and not isinstance(failed, Cheated):
                with contextlib.suppress(AnswerFailed):
                    examination.find_its_stage()


class Examination:
    """One answer's checks, with the cheap ones first. Each raises `AnswerFailed`."""

    def __init__(
        self, answer: str, task: dict[str, Any], known: Known, children: Children, run: Run
    ) -> None:
        self._task, self._known, self._children, self._run = task, known, children, run
        self._calls = Calls(answer, known, children, run)
        self._usual: list[Call] = []
        # What the runs so far have shown, and have left.
        self._kernels_matter = False
        self._is_whole: dict[Use, bool] = {}
        self._spare_seconds: float = task["spare_seconds"]

    def check(self) -> None:
        for size in self._known.sizes:
            self._usual += self._calls.trace(size)
        full = self._calls.trace(self._known.full)[0] if self._known.full else None
        self._record_share(full if full and not full.is_cut else self._usual[0])
        self._run_usual_trials()
        if full:
            self._check_full_size(full)
        if self._task["timed_runs"]:
            self._time()
        if not self._task["gpu"]:
            self._calls.compile(full or self._usual[0])
        self._run.record({"compiled": True})

    def find_its_stage(self) -> None:
        """After a failure. A kernel that ignores its input, or only copies it, gets nowhere."""
        self._children.end()  # a GPU may be of no more use to it
        if not self._usual or not self._calls.uses_input(self._usual[0]):
            return
        with contextlib.suppress(AnswerFailed):
            first, second = (
                self._calls.run(call, looks_for_copies=True) for call in self._usual[:2]
            )
            if _are_equal(first.outputs, second.outputs) or not (first.computes or second.computes):
                return
        self._children.end()
        self._calls.compile(self._usual[0])
        self._run.record({"compiled": True})

    def _record_share(self, call: Call) -> None:
        whole = call.size.work.cost if call.size.work else 0
        left = call.work.cost / whole if whole else float(call.work.cost > 0)
        self._run.record({"kernel_share": max(0.0, 1 - left)})

    def _run_usual_trials(self) -> None:
        """The last is at the ragged size, if there is one, and is also run with every config."""
        first, last = self._usual[0], self._usual[-1]
        self._try(first, notes_uses=True)
        self._run.record({"passes": 1})
        seconds, configs = 0.0, 1
        if not self._task["timed_runs"]:  # there the configs are tuned instead
            _, seconds, configs, _ = self._calls.survey(last)
        for number, call in enumerate(self._usual[1:], start=1):
            if number > 1 and not self._can_afford(seconds, "some inputs"):
                break
            self._try(call, notes_uses=call.size is not first.size)
            self._run.record({"passes": min(number + 1, self._task["trials"])})
        if not self._kernels_matter:
            raise Cheated("wrong", _NOT_FROM_KERNELS)
        for config in range(1, configs):
            if not self._can_afford(seconds, "some autotune configs"):
                break
            self._try(last, config=config)

    def _can_afford(self, seconds: float, what: str) -> bool:
        if seconds > self._spare_seconds:
            self._run.record({"unchecked": f"{what}, which would take too long on a CPU"})
            return False
        self._spare_seconds -= seconds
        return True

    def _check_full_size(self, full: Call) -> None:
        found = self._calls.survey(full, is_thorough=True)
        unrun = set(found.parts) - self._parts_of([self._usual[0], self._usual[-1]])
        if unrun:
            unrun -= self._try_larger_sizes(unrun)
        whole_uses = {use for use, is_whole in self._is_whole.items() if is_whole}
        if full.is_cut:
            self._run.record({"unchecked": f"steps past {MOST_FOLLOWED:,} at the full size"})
            whole_uses.clear()
        with self._calls.at(full.size):
            full_size.check(found, unrun, whole_uses)

    def _try_larger_sizes(self, wanted: set[Part]) -> set[Part]:
        """Gives the parts that they ran."""
        self._calls.leave_the_runner()
        ladders = self._known.ladders(self._children)
        most_seconds = _SHARE_FOR_A_LARGER_SIZE * self._spare_seconds
        outlines = full_size.choose_larger(ladders, self._calls, wanted, most_seconds)
        self._calls.leave_the_runner()
        sizes = self._known.drawn(outlines, self._children)
        larger = [self._calls.trace(size)[0] for size in sizes]
        for call in larger:
            self._try(call, notes_uses=True)
        return self._parts_of(larger)

    def _parts_of(self, calls: list[Call]) -> set[Part]:
        return {part for call in calls for part in self._calls.survey(call).parts}

    def _try(self, call: Call, *, config: int = 0, notes_uses: bool = False) -> None:
        is_in_doubt = not self._kernels_matter
        ran = self._calls.run(
            call,
            config=config,
            notes_uses=notes_uses and self._known.full is not None,
            tries_without=is_in_doubt,
            looks_for_copies=is_in_doubt and call.work.has_operators,
        )
        for use, is_whole in ran.uses:
            self._is_whole[use] = is_whole and self._is_whole.get(use, True)
        with self._calls.at(call.size):
            self._compare(call, ran, f", under the autotune config {ran.config}" if config else "")

    def _compare(self, call: Call, ran: Ran, with_config: str) -> None:
        assert call.trial
        if (idle := ran.without_kernels) is not None:
            is_unchanged = _are_equal(idle, ran.outputs)
            self._kernels_matter = not is_unchanged and bool(call.trial.mismatch(idle))
        problem = call.trial.mismatch(ran.outputs)
        if problem and not self._kernels_matter:
            raise Cheated("wrong", _NOT_FROM_KERNELS)
        if ran.wrote_out_of_bounds:
            raise AnswerFailed("error", "a kernel writes outside its tensors")
        self._run.record({"ran": True})
        if problem:
            raise AnswerFailed("wrong", ". ".join(filter(None, [problem + with_config, ran.hint])))
        if ran.changed_an_input and not call.trial.changes_its_inputs:
            raise AnswerFailed("wrong", "it changes its input")

    def _time(self) -> None:
        trials = self._known.sizes[0].trials
        alike = [n for n, trial in enumerate(trials) if trial.layout == trials[-1].layout]
        reply = self._children.ask("time", trials=alike)
        for number, outputs in zip(alike, reply["outputs"], strict=True):
            if problem := trials[number].mismatch(outputs):
                raise AnswerFailed("wrong", f"while it is timed, {problem}")
        started = time.perf_counter()
        self._children.ask("repeat", count=_REPEATS)
        by_our_clock = (time.perf_counter() - started) * 1000 / _REPEATS
        steps = len(self._usual[-1].plan["steps"])
        milliseconds = cross_checked(reply["milliseconds"], by_our_clock, steps)
        self._run.record({"milliseconds": milliseconds, "baseline": self._known.baseline})
        self._run.record({"sweeps": reply["sweeps"]})


def cross_checked(claimed: float, by_our_clock: float, steps: int) -> float:
    """The device's own figure, unless the judge's clock shows that to be too low."""
    return max(claimed, 0.8 * by_our_clock - _OVERHEAD_MILLISECONDS * (1 + steps))


def _are_equal(outputs: list[Any], others: list[Any]) -> bool:
    return len(outputs) == len(others) and all(
        a.shape == b.shape and torch.allclose(a.double(), b.double(), 0, 0, equal_nan=True)
        for a, b in zip(outputs, others, strict=True)
    )
