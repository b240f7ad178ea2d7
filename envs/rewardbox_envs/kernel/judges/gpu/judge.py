"""Judging one answer on a GPU: trace and compile it, take a turn, and then compare."""

import marshal
import math
import os
import time
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Run
from rewardbox_envs.kernel.judges import examination, wire
from rewardbox_envs.kernel.judges.calls import Call
from rewardbox_envs.kernel.judges.children import UNREADABLE
from rewardbox_envs.kernel.judges.gpu.questions import Question
from rewardbox_envs.kernel.judges.gpu.stored import Stored
from rewardbox_envs.kernel.judges.gpu.turns import GpuChildren, holding_what_is_stored
from rewardbox_envs.kernel.judges.known import Known
from rewardbox_envs.kernel.judges.reports import Ran
from rewardbox_envs.kernel.judges.rules import Cheated

_REPEATS, _TRIES_BY_OUR_CLOCK = 10, 5
# What the judge's clock sees and the device's does not: messages, and Python between launches.
_OVERHEAD_MILLISECONDS = 0.3
_CONFIGS_FOR_EACH_TIMEOUT, _MOST_CONFIGS_ALLOWED_FOR = 3, 24
_TIMEOUTS_FOR_TORCH_COMPILE = 10
# Outputs are run and copied, to see how far a wrong answer gets, unless they are far too large.
_LARGEST_OUTPUT_FACTOR, _SMALL_OUTPUT_BYTES = 8, 1 << 28
_BYTES_FOR_CUDA = 8 << 30  # its libraries in the runner, and the compiler at work


class KernelJudge:
    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        self._stored = Stored(*self._task["stored"])

    def __call__(self, answer: str, run: Run) -> None:
        children = GpuChildren(run, self._task)
        try:
            known = self._know(children, run)
        except AnswerFailed as failed:
            run.record({"fault": examination.unusable(failed)})
            return
        except OSError as error:
            run.void(f"the trials cannot be kept ({error}): give TMPDIR a folder with more room")
        Examination(answer, self._task, known, children, run).conduct()
        os.close(children.inputs)

    def _know(self, children: GpuChildren, run: Run) -> Known:
        with holding_what_is_stored(run):
            if not self._stored.has_trials:
                reply = self._run_reference(children, run, draws_spares=False)
                reply = reply or self._run_reference(children, run, draws_spares=True)
                self._stored.save(reply)
            children.inputs = self._stored.open_inputs()
            return Known(self._task, self._stored.load(children.inputs))

    def _run_reference(self, children: GpuChildren, run: Run, *, draws_spares: bool) -> Any:
        is_timed = self._stored.baseline is None
        children.start("reference", self._task)
        children.ask("prepare", draws_spares=draws_spares, is_timed=is_timed)
        with children.turn():
            if is_timed and self._task["baseline"] == "compile":
                run.allow(math.ceil(_TIMEOUTS_FOR_TORCH_COMPILE * self._task["timeout"]))
            packed = children.ask("run")
        return packed and children.room.unpack(packed)


class Examination(examination.Examination):
    """During its turn, the judge looks at just enough values to stop a wrong answer early."""

    _children: GpuChildren

    def __init__(
        self, answer: str, task: dict[str, Any], known: Known, children: GpuChildren, run: Run
    ) -> None:
        super().__init__(answer, task, known, children, run)
        self._runs: list[Ran] = []
        self._watched_runs: list[Ran] = []
        self._changed_while_timed: list[tuple[int, list[Any]]] = []
        self._is_compiled = self._has_a_large_place = False

    def _check(self) -> None:
        size = self._known.sizes[0]
        # There is a copy of the weights and the outputs for each trial, and about two more.
        copies, weights = len(size.trials) + 2, _bytes_in(size.model)
        most_bytes = self._task["answer_bytes"] + copies * (weights + size.trials[0].size)
        self._wait_if_large(copies * weights)
        self._children.most_bytes = self._task["answer_bytes"] + weights
        self._run.limit_memory(most_bytes)
        self._usual += self._calls.trace(size)
        self._record_share(self._usual[0])
        output_bytes = max(map(self._output_bytes, self._usual))
        self._run.limit_memory(most_bytes + _BYTES_FOR_CUDA)
        self._load()
        self._children.ask("check")
        self._compile()
        self._wait_if_large(copies * (weights + output_bytes))
        self._children.ask("prepare", output_bytes=(len(size.trials) + 1) * output_bytes)
        try:
            with self._children.turn():
                self._run.record({"step": "running its kernels"})
                self._use_the_gpu()
        finally:  # a wrong output comes before whatever failed later
            for number, ran in enumerate(self._runs):
                self._compare(self._usual[number], ran)
                self._run.record({"passes": number + 1})
        self._require_that_kernels_matter()
        for number, outputs in self._changed_while_timed:
            if problem := self._known.sizes[0].trials[number].mismatch(outputs):
                raise AnswerFailed("wrong", f"while it is timed, {problem}")
        self._run.record({"compiled": True})

    def _first_two_runs(self) -> list[Ran]:
        return self._watched_runs

    def _compile_what_failed(self) -> None:
        if not self._is_compiled:
            self._load()
            self._compile()

    def _wait_if_large(self, host_bytes: int) -> None:
        if host_bytes > self._task["large_task_bytes"] and not self._has_a_large_place:
            self._run.ask(Question.TAKE_MEMORY)
            self._has_a_large_place = True

    def _load(self) -> None:
        self._calls.start_the_runner()
        self._run.record({"step": "compiling its kernels"})
        for call in self._usual:
            self._children.ask("load", call.constants, plan=call.plan)

    def _compile(self) -> None:
        configs = min(_configs_in(self._usual[0].plan), _MOST_CONFIGS_ALLOWED_FOR)
        timeouts = 1 + configs / _CONFIGS_FOR_EACH_TIMEOUT
        self._run.allow(math.ceil(timeouts * self._task["timeout"]))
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
                if self._task["staged"]:
                    self._watched_runs = [self._run_trial(n, False, True) for n in (0, 1)]
                return
            if ran.without_kernels is not None and call.trial.looks_wrong(ran.without_kernels):
                is_in_doubt = False
            if not number:
                self._run.record({"sweeps": self._children.ask("tune")})
        self._time()

    def _run_trial(self, number: int, tries_without: bool, looks_for_copies: bool) -> Ran:
        options = {"tries_without": tries_without, "looks_for_copies": looks_for_copies}
        return Ran(*self._children.room.unpack(self._children.ask("run", trial=number, **options)))

    def _time(self) -> None:
        trials = self._known.sizes[0].trials
        alike = [n for n, trial in enumerate(trials) if trial.layout == trials[-1].layout]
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
        self._run.record({"milliseconds": milliseconds, "baseline": self._known.baseline})

    def _output_bytes(self, call: Call) -> int:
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
    return sum({str(variants[0]["kernel"]): len(variants) for variants in launches}.values())
