"""Judging one answer on the CPU: record its plans, run them, compare, and then compile them."""

import pickle

from rewardbox.sandbox.judging import AnswerFailed, Run
from rewardbox_envs.kernel.exchange.replies import Depth, Drawn, Part, Ran, Surveyed, Use
from rewardbox_envs.kernel.judge import full_size, rules
from rewardbox_envs.kernel.judge.calls import TracedCall
from rewardbox_envs.kernel.judge.children import Children
from rewardbox_envs.kernel.judge.examination import Examination, unusable
from rewardbox_envs.kernel.judge.warm_up import warm_up
from rewardbox_envs.kernel.report import Report
from rewardbox_envs.kernel.settings import Settings
from rewardbox_envs.kernel.tracer.launches import MAX_CONFIGS
from rewardbox_envs.kernel.tracer.plan import MOST_FOLLOWED

_SHARE_FOR_FURTHER_CHECKS = 1 / 3  # of `timeout`
_LEAST_SHARE_COUNTED = 1 / 4  # of the products that a run made. Or else its work hides from us
_SHARE_FOR_A_LARGER_SIZE = 1 / 4  # of the time that there is to spare


class CpuJudge:
    def __init__(self, task: bytes) -> None:
        self._settings: Settings = pickle.loads(task)
        self._drawn: Drawn | None = None

    def __call__(self, answer: str, run: Run) -> None:
        children = Children(answer, run, self._settings)
        if self._drawn is None:
            children.start("reference")
            try:
                self._drawn = children.ask("start")
            except AnswerFailed as failed:
                unusable(failed).record(run)
                return
            self._larger = full_size.LargerSizes(self._drawn.sizes[0])
        CpuExamination(children, self._drawn, self._larger).conduct()


class CpuExamination(Examination):
    def __init__(self, children: Children, drawn: Drawn, larger: full_size.LargerSizes) -> None:
        super().__init__(children, drawn)
        self._larger = larger
        # What the runs so far have shown, and have left.
        self._is_whole: dict[Use, bool] = {}
        self._can_be_estimated = bool(drawn.baseline)
        self._spare_seconds = _SHARE_FOR_FURTHER_CHECKS * self._settings.timeout

    def _check(self) -> None:
        for size in self._drawn.sizes:
            self._usual += self._calls.trace(size)
        full = self._calls.trace(self._drawn.full)[0] if self._drawn.full else None
        self._weigh([*self._usual[::-1], *([full] if full and not full.is_cut else [])])
        configs = self._run_usual_trials()
        if full:
            self._check_full_size(full)
        if self._can_be_estimated:
            self._estimate(full or self._usual[-1], configs)
        # This comes last, since it changes how the runner compiles.
        self._calls.ask("compile", full or self._usual[0])

    def _first_two_runs(self) -> list[Ran]:
        try:
            return [self._calls.run(call, looks_for_copies=True) for call in self._usual[:2]]
        except AnswerFailed:
            return []

    def _compile_what_failed(self) -> None:
        self._children.end()
        self._calls.ask("compile", self._usual[0])

    def _run_usual_trials(self) -> int:
        """The last is at the ragged size, if there is one, and is also run with every config.

        Gives how many configs are known to be right.
        """
        first, last = self._usual[0], self._usual[-1]
        needed, has_full = self._drawn.needed_bytes, self._drawn.full is not None
        ran = self._try(first, notes_uses=has_full or any(needed))
        rules.check_reading(ran.bytes_read, needed)
        Report(passes=1).record(self._run)
        if self._can_be_estimated and first.size.work and first.size.work.products:
            counted = self._calls.survey(first).products
            self._can_be_estimated = counted >= _LEAST_SHARE_COUNTED * ran.products
        _, seconds, configs, *_ = self._calls.survey(last)
        for number, call in enumerate(self._usual[1:], start=1):
            if number > 1 and not self._can_afford(seconds, "some inputs"):
                break
            self._try(call, notes_uses=call.size is not first.size)
            Report(passes=min(number + 1, self._settings.trials)).record(self._run)
        self._require_that_kernels_matter()
        for config in range(1, configs):
            if not self._can_afford(seconds, "some autotune configs"):
                return config
            self._try(last, config=config)
        return MAX_CONFIGS

    def _can_afford(self, seconds: float, what: str) -> bool:
        if seconds > self._spare_seconds:
            Report(unchecked=f"{what}, which would take too long on a CPU").record(self._run)
            return False
        self._spare_seconds -= seconds
        return True

    def _check_full_size(self, full: TracedCall) -> None:
        found, runs = self._calls.survey(full, "thorough"), [self._usual[0], self._usual[-1]]
        if wanted := self._unrun(found, runs) | self._differences(full, runs):
            runs += self._try_larger_sizes(wanted)
        whole_uses = {use for use, is_whole in self._is_whole.items() if is_whole}
        if full.is_cut:
            Report(unchecked=f"steps past {MOST_FOLLOWED:,} at the full size").record(self._run)
            whole_uses.clear()
        unexplained = self._differences(full, runs)
        if full.is_cut and not self._has_steps_that_grow():
            unexplained.add(full_size.Difference(True, f"it takes over {MOST_FOLLOWED:,} steps"))
        for kernel, part, turn in sorted(self._unrun(found, runs)):
            if part.startswith("loop") and not turn:
                Report(unchecked=f"a loop of `{kernel}` that no smaller size enters").record(
                    self._run
                )
                unexplained -= {each for each in unexplained if each.adds_to(kernel)}
        with self._calls.at(full.size):
            full_size.check(found, unexplained, whole_uses)

    def _has_steps_that_grow(self) -> bool:
        """Or else the steps of the full size are there to keep the rest from being followed."""
        first, last = (len(call.plan["steps"]) for call in (self._usual[0], self._usual[-1]))
        if last > first or first >= MOST_FOLLOWED:
            return True
        ladders = self._larger.ladders(self._children)
        return full_size.has_more_steps_when_larger(ladders, self._calls, first)

    def _unrun(self, found: Surveyed, runs: list[TracedCall]) -> set[Part]:
        return set(found.parts).difference(*(self._calls.survey(run).parts for run in runs))

    def _differences(self, full: TracedCall, runs: list[TracedCall]) -> set[full_size.Difference]:
        """Most that a few programs show are gone once more of them are followed."""
        depths: list[tuple[Depth, Depth]] = [("thorough", "quick"), ("exhaustive", "exhaustive")]
        for for_full, for_runs in depths:
            surveys = [self._calls.survey(run, for_runs) for run in runs]
            of_full = self._calls.survey(full, for_full)
            if not (found := full_size.differences(of_full, surveys, is_cut=full.is_cut)):
                break
        return found

    def _try_larger_sizes(self, wanted: full_size.Wanted) -> list[TracedCall]:
        ladders = self._larger.ladders(self._children)
        most_seconds = _SHARE_FOR_A_LARGER_SIZE * self._spare_seconds
        outlines = full_size.choose_larger(ladders, self._calls, wanted, most_seconds)
        sizes = self._larger.drawn(outlines, self._children)
        larger = [self._calls.trace(size)[0] for size in sizes]
        for call in larger:
            self._try(call, notes_uses=True)
        return larger

    def _estimate(self, call: TracedCall, configs: int) -> None:
        milliseconds = 0.0 if call.is_cut else self._calls.ask("estimate", call, configs=configs)
        if milliseconds:
            least, baseline = self._drawn.least, self._drawn.baseline
            Report(milliseconds=max(milliseconds, least), baseline=baseline).record(self._run)

    def _try(self, call: TracedCall, *, config: int = 0, notes_uses: bool = False) -> Ran:
        is_in_doubt = not self._kernels_matter
        ran = self._calls.run(
            call,
            config=config,
            notes_uses=notes_uses,
            tries_without=is_in_doubt,
            looks_for_copies=is_in_doubt and call.work.has_operators,
        )
        for use, is_whole in ran.uses:
            self._is_whole[use] = is_whole and self._is_whole.get(use, True)
        with self._calls.at(call.size):
            self._compare(call, ran, f", under the autotune config {ran.config}" if config else "")
        return ran


warm_up(stops_at_ptx=True)  # a parent loads this module
