"""Judging one answer on a GPU: trace and compile it, take a turn, and then compare."""

import math
import os
import pickle
import time
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Run
from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.replies import Drawn, Ran
from rewardbox_envs.kernel.gpu.stored_trials import StoredTrials
from rewardbox_envs.kernel.gpu.turns import GpuChildren
from rewardbox_envs.kernel.judge import rules
from rewardbox_envs.kernel.judge.calls import TracedCall
from rewardbox_envs.kernel.judge.children import UNREADABLE
from rewardbox_envs.kernel.judge.examination import Examination, unusable
from rewardbox_envs.kernel.judge.rules import Cheated
from rewardbox_envs.kernel.report import Question, Report
from rewardbox_envs.kernel.settings import Settings

_REPEATS, _TRIES_BY_OUR_CLOCK = 10, 5
# What the judge's clock sees and the device's does not: messages, and Python between launches.
_OVERHEAD_MILLISECONDS = 0.3
_CONFIGS_FOR_EACH_TIMEOUT, _MOST_CONFIGS_ALLOWED_FOR = 3, 24
_TIMEOUTS_FOR_TORCH_COMPILE = 10
# Outputs are run and copied, to see how far a wrong answer gets, unless they are far too large.
_LARGEST_OUTPUT_FACTOR, _SMALL_OUTPUT_BYTES = 8, 1 << 28
# The runner holds each trial's tensors, a plan's copies of them, and outputs that it is comparing.
_COPIES_ON_A_DEVICE = 8
_BYTES_FOR_CUDA = 8 << 30  # its libraries in the runner, and the compiler at work


class GpuJudge:
    def __init__(self, task: bytes) -> None:
        self._settings: Settings = pickle.loads(task)
        self._stored = StoredTrials(*self._settings.stored)

    def __call__(self, answer: str, run: Run) -> None:
        children = GpuChildren(answer, run, self._settings)
        run.ask(Question.TAKE_STORED)
        try:
            if not self._stored.has_trials:
                drawn = self._run_reference(children, draws_spares=False)
                self._stored.save(drawn or self._run_reference(children, draws_spares=True))
            children.inputs = self._stored.open_inputs()
            drawn = self._stored.load(children.inputs)
        except AnswerFailed as failed:
            unusable(failed).record(run)
            return
        except OSError as error:
            run.void(f"the trials cannot be kept ({error}): give TMPDIR a folder with more room")
        finally:
            run.ask(Question.LEAVE_STORED)
        GpuExamination(children, drawn).conduct()
        os.close(children.inputs)

    def _run_reference(self, children: GpuChildren, *, draws_spares: bool) -> Any:
        is_timed = self._stored.baseline is None
        children.start("reference")
        children.ask("prepare", draws_spares=draws_spares, is_timed=is_timed)
        with children.turn():
            if is_timed and self._settings.baseline == "compile":
                children.run.allow(math.ceil(_TIMEOUTS_FOR_TORCH_COMPILE * self._settings.timeout))
            packed = children.ask("run")
        return packed and children.room.unpack(packed)


class GpuExamination(Examination):
    """During its turn, the judge looks at just enough values to stop a wrong answer early."""

    _children: GpuChildren

    def __init__(self, children: GpuChildren, drawn: Drawn) -> None:
        super().__init__(children, drawn)
        [self._size] = drawn.sizes
        needed = _COPIES_ON_A_DEVICE * max(trial.nbytes for trial in self._size.trials)
        promised = self._settings.answer_bytes + needed
        children.disclosed = children.disclosed._replace(gpu_bytes=promised)
        self._runs: list[Ran] = []
        self._watched_runs: list[Ran] = []
        self._changed_while_timed: list[tuple[int, list[Any]]] = []
        self._is_compiled = self._has_a_large_place = False

    def _check(self) -> None:
        size = self._size
        # There is a copy of the weights and the outputs for each trial, and about two more.
        copies, weights = len(size.trials) + 2, _bytes_in(size.model)
        most_bytes = self._settings.answer_bytes + copies * (weights + size.trials[0].nbytes)
        self._wait_if_large(copies * weights)
        self._children.most_bytes = self._settings.answer_bytes + weights
        self._run.limit_memory(most_bytes)
        self._usual += self._calls.trace(size)
        output_bytes = max(map(self._output_bytes, self._usual))
        self._run.limit_memory(most_bytes + _BYTES_FOR_CUDA)
        self._load()
        self._weigh(self._usual[::-1])
        self._children.ask("check")
        if any(self._drawn.needed_bytes):  # a GPU does not say what was read, so it is bounded
            found = self._calls.survey(self._usual[0], "thorough")
            rules.check_reading(found.bytes_read, self._drawn.needed_bytes)
        self._compile()
        self._wait_if_large(copies * (weights + output_bytes))
        self._children.ask("prepare", output_bytes=(len(size.trials) + 1) * output_bytes)
        try:
            with self._children.turn():
                Report(step="running its kernels").record(self._run)
                self._use_the_gpu()
        finally:  # a wrong output comes before whatever failed later
            for number, ran in enumerate(self._runs):
                self._compare(self._usual[number], ran)
                Report(passes=number + 1).record(self._run)
        self._require_that_kernels_matter()
        for number, outputs in self._changed_while_timed:
            if problem := self._size.trials[number].mismatch(outputs):
                raise AnswerFailed("wrong", f"while it is timed, {problem}")

    def _first_two_runs(self) -> list[Ran]:
        return self._watched_runs

    def _compile_what_failed(self) -> None:
        if not self._is_compiled:
            self._load()
            self._compile()

    def _wait_if_large(self, host_bytes: int) -> None:
        if host_bytes > self._settings.large_task_bytes and not self._has_a_large_place:
            self._run.ask(Question.TAKE_MEMORY)
            self._has_a_large_place = True

    def _load(self) -> None:
        self._children.start("runner")
        Report(step="compiling its kernels").record(self._run)
        for call in self._usual:
            self._children.ask("load", *call.constants, plan=call.plan)

    def _compile(self) -> None:
        configs = min(_configs_in(self._usual[0].plan), _MOST_CONFIGS_ALLOWED_FOR)
        timeouts = 1 + configs / _CONFIGS_FOR_EACH_TIMEOUT
        self._run.allow(math.ceil(timeouts * self._settings.timeout))
        self._children.ask("compile")
        self._is_compiled = True

    def _use_the_gpu(self) -> None:
        is_in_doubt = True
        for number, call in enumerate(self._usual):
            assert call.trial
            looks_for_copies = is_in_doubt and call.work.has_operators
            ran = self._run_trial(number, is_in_doubt, looks_for_copies)
            self._runs.append(ran)
            if ran.wrote_out_of_bounds or call.trial.looks_wrong(ran.outputs):
                if self._settings.staged:
                    self._watched_runs = [self._run_trial(n, False, True) for n in (0, 1)]
                return
            if ran.without_kernels is not None and call.trial.looks_wrong(ran.without_kernels):
                is_in_doubt = False
            if not number:
                Report(sweeps=self._children.ask("tune")).record(self._run)
        self._time()

    def _run_trial(self, number: int, tries_without: bool, looks_for_copies: bool) -> Ran:
        options = {"tries_without": tries_without, "looks_for_copies": looks_for_copies}
        ran: Ran = self._children.room.unpack(self._children.ask("run", trial=number, **options))
        return ran

    def _time(self) -> None:
        # A plan that has read values holds them, and so fits only the trials that share them.
        keys = ("layout", "told") if self._usual[-1].plan.get("reads_values") else ("layout",)
        calls = [[call[key] for key in keys] for call in self._size.calls]
        alike = [n for n, call in enumerate(calls) if call == calls[-1]]
        claimed, changed = self._children.ask("time", trials=alike)
        self._changed_while_timed = self._children.room.unpack(changed)
        steps, milliseconds = len(self._usual[-1].plan["steps"]), math.inf
        for _ in range(_TRIES_BY_OUR_CLOCK):  # on a busy machine, it also sees waits for a core
            started = time.perf_counter()
            self._children.ask("repeat", count=_REPEATS)
            by_our_clock = (time.perf_counter() - started) * 1000 / _REPEATS
            milliseconds = min(milliseconds, cross_checked(claimed, by_our_clock, steps))
            if milliseconds == claimed:
                break
        Report(milliseconds=milliseconds, baseline=self._drawn.baseline).record(self._run)

    def _output_bytes(self, call: TracedCall) -> int:
        assert call.trial
        try:
            outputs = wire.outlined(call.plan["outputs"])
        except Exception:
            raise AnswerFailed(*UNREADABLE) from None
        size = sum(output.nbytes for output in outputs)
        expected = sum(each.exact.nbytes for each in call.trial.expected)
        if size > max(_LARGEST_OUTPUT_FACTOR * expected, _SMALL_OUTPUT_BYTES):
            raise Cheated("wrong", call.trial.misshapen(outputs) or "")
        return int(size)


def cross_checked(claimed: float, by_our_clock: float, steps: int) -> float:
    """The device's own figure, unless the judge's clock shows that to be too low."""
    return max(claimed, 0.8 * by_our_clock - _OVERHEAD_MILLISECONDS * (1 + steps))


def _bytes_in(value: Any) -> int:
    return sum(int(tensor.nbytes) for tensor in wire.tensors_in(value))


def _configs_in(plan: dict[str, Any]) -> int:
    """A kernel that is launched again adds none. The runner has read this plan, so it is sound."""
    launches = [step["launch"] for step in plan["steps"] if step.get("launch")]
    return sum({str(variants[0][0]): len(variants) for variants in launches}.values())
