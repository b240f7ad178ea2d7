"""Judging one answer on the CPU: record its plans, run them, compare, and then compile them."""

import marshal
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Run
from rewardbox_envs.kernel.judges import examination, full_size
from rewardbox_envs.kernel.judges.calls import Call
from rewardbox_envs.kernel.judges.children import Children
from rewardbox_envs.kernel.judges.known import Known
from rewardbox_envs.kernel.judges.plan import MOST_FOLLOWED
from rewardbox_envs.kernel.judges.reports import Part, Ran, Use

_SHARE_FOR_FURTHER_CHECKS = 1 / 3  # of `timeout`
_SHARE_FOR_A_LARGER_SIZE = 1 / 4  # of the time that there is to spare


class KernelJudge:
    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        self._known: Known | None = None

    def __call__(self, answer: str, run: Run) -> None:
        children = Children(run, self._task)
        if self._known is None:
            children.start("reference", self._task)
            try:
                self._known = Known(self._task, children.ask("start"))
            except AnswerFailed as failed:
                run.record({"fault": examination.unusable(failed)})
                return
        children.is_patient = self._known.is_heavy
        Examination(answer, self._task, self._known, children, run).conduct()


class Examination(examination.Examination):
    def __init__(
        self, answer: str, task: dict[str, Any], known: Known, children: Children, run: Run
    ) -> None:
        super().__init__(answer, task, known, children, run)
        # What the runs so far have shown, and have left.
        self._is_whole: dict[Use, bool] = {}
        self._spare_seconds: float = _SHARE_FOR_FURTHER_CHECKS * task["timeout"]

    def _check(self) -> None:
        for size in self._known.sizes:
            self._usual += self._calls.trace(size)
        full = self._calls.trace(self._known.full)[0] if self._known.full else None
        self._record_share(full if full and not full.is_cut else self._usual[0])
        self._run_usual_trials()
        if full:
            self._check_full_size(full)
        self._calls.compile(full or self._usual[0])
        self._run.record({"compiled": True})

    def _first_two_runs(self) -> list[Ran]:
        try:
            return [self._calls.run(call, looks_for_copies=True) for call in self._usual[:2]]
        except AnswerFailed:
            return []

    def _compile_what_failed(self) -> None:
        self._children.end()
        self._calls.compile(self._usual[0])

    def _run_usual_trials(self) -> None:
        """The last is at the ragged size, if there is one, and is also run with every config."""
        first, last = self._usual[0], self._usual[-1]
        self._try(first, notes_uses=True)
        self._run.record({"passes": 1})
        _, seconds, configs, _ = self._calls.survey(last)
        for number, call in enumerate(self._usual[1:], start=1):
            if number > 1 and not self._can_afford(seconds, "some inputs"):
                break
            self._try(call, notes_uses=call.size is not first.size)
            self._run.record({"passes": min(number + 1, self._task["trials"])})
        self._require_that_kernels_matter()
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
