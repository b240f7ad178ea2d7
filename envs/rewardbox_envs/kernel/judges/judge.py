"""Judging one answer: record its plans, run them, compare, and then compile or time them.

It records dicts, whose keys its task reads: `fault`, `starting`, `contact`, `step`, `passes`,
`ran`, `compiled`, `failure`, `cheats`, and if timed `milliseconds`, `baseline` and `sweeps`.
"""

import contextlib
import marshal
import time
from collections.abc import Sequence
from typing import Any

import torch

from rewardbox.sandbox.judging import AnswerFailed, Child, Run, death, read_failure
from rewardbox_envs.kernel.judges import wire
from rewardbox_envs.kernel.judges.reference import Trial, read_trial
from rewardbox_envs.kernel.judges.serving import serve
from rewardbox_envs.kernel.judges.tracing import trace_answer

_FOR_CHILDREN = ("target", "gpu", "weight_seed", "tries", "timed_runs")
_REPEATS = 10
# The runner holds each trial's tensors, a plan's copies of them, and outputs that it is comparing.
_COPIES_ON_A_DEVICE = 8
# What the judge's clock sees and the device's does not: messages, and Python between launches.
_OVERHEAD_MILLISECONDS = 0.3
_NOT_FROM_KERNELS = "its output does not come from its kernels"

Plan = tuple[Any, list[Any]]  # with its constants


class Cheated(AnswerFailed):
    """A failure that earns no staged credit."""


class KernelJudge:
    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        self._settings = {name: self._task[name] for name in _FOR_CHILDREN}
        self._trials: list[Trial] = []
        self._on_device: Child | None = None

    def _load_reference(self) -> None:
        """A child runs it, so that the judge, which waits between answers, holds no GPU memory."""
        drawn = wire.decode(*self._ask(self._start("reference", self._task), ["draw", {}]))
        self._run.clear()  # the answer gets this folder next, and could copy compiled kernels
        self._init_inputs, self._baseline = drawn["init_inputs"], drawn["baseline"]
        self._trials = [*map(read_trial, drawn["trials"])]
        largest = max(trial.size for trial in self._trials)
        self._settings["device_bytes"] = self._task["device_bytes"] + _COPIES_ON_A_DEVICE * largest

    def __call__(self, answer: str, run: Run) -> None:
        self._run, plans = run, []
        try:
            if not self._trials:
                self._load_reference()
        except AnswerFailed as failed:
            run.record({"fault": f"the task's reference cannot be used: {failed.failure[1]}"})
            return
        run.record({"contact": True, "step": "in its own Python"})
        try:
            plans = self._trace(answer)
            self._check(plans)
        except AnswerFailed as failed:
            run.record({"failure": failed.failure, "cheats": isinstance(failed, Cheated)})
            if not (plans and self._task["staged"]) or isinstance(failed, Cheated):
                return
            with contextlib.suppress(AnswerFailed):
                self._compile(plans[0], self._trials[0])

    def _trace(self, answer: str) -> list[Plan]:
        child, plans = self._run.start(trace_answer, answer, self._settings), []
        with contextlib.suppress(ConnectionError):  # its death is found out just below
            wire.send(child.channel, *self._init_inputs)
        for trial in self._trials:
            plans.append(self._ask(child, [trial.layout, [*map(len, trial.memories)]]))
            steps = plans[-1][0].get("steps")
            if type(steps) is not list or not any(type(s) is dict and "launch" in s for s in steps):
                raise Cheated("wrong", f"call {len(plans)} of forward launches no Triton kernel")
            self._run.record({})
        return plans

    def _check(self, plans: list[Plan]) -> None:
        self._run.record({"step": "running its kernels"})
        runner, trials = self._start("runner", self._settings), self._trials
        for number, (plan, trial) in enumerate(zip(plans, trials, strict=True)):
            reply = self._request(runner, "run", plan, trial)
            if (idle := reply.get("without_kernels")) is not None:
                unchanged = all(map(_same_bytes, idle, reply["outputs"]))
                if unchanged or not trial.mismatch(idle):
                    raise Cheated("wrong", _NOT_FROM_KERNELS)
            if reply["out_of_bounds"]:
                raise AnswerFailed("error", "a kernel writes outside its tensors")
            self._run.record({"ran": True})
            if problem := trial.mismatch(reply["outputs"]):
                raise AnswerFailed("wrong", problem)
            if reply["changed_an_input"] and not trial.changes_its_inputs:
                raise AnswerFailed("wrong", "it changes its input")
            self._run.record({"passes": number + 1})
        if self._task["timed_runs"]:
            self._time(runner, len(plans[-1][0]["steps"]))
        if self._task["gpu"]:
            self._run.record({"compiled": True})
        else:
            self._compile(plans[0], trials[0])

    def _compile(self, plan: Plan, trial: Trial) -> None:
        self._run.record({"step": "compiling its kernels"})
        self._request(self._start("compiler", self._settings), "compile", plan, trial)
        self._run.record({"compiled": True})

    def _time(self, runner: Child, steps: int) -> None:
        trials = self._trials
        alike = [n for n, trial in enumerate(trials) if trial.layout == trials[-1].layout]
        reply = wire.decode(*self._ask(runner, ["time", {"trials": alike}]))
        for number, outputs in zip(alike, reply["outputs"], strict=True):
            if problem := trials[number].mismatch(outputs):
                raise AnswerFailed("wrong", f"while it is timed, {problem}")
        started = time.perf_counter()
        self._ask(runner, ["repeat", {"count": _REPEATS}])
        by_our_clock = (time.perf_counter() - started) * 1000 / _REPEATS
        milliseconds = cross_checked(reply["milliseconds"], by_our_clock, steps)
        self._run.record({"milliseconds": milliseconds, "baseline": self._baseline})
        self._run.record({"sweeps": reply["sweeps"]})

    def _start(self, role: str, settings: dict[str, Any]) -> Child:
        """It has not seen the answer yet, so a failure here is ours."""
        on_device = bool(self._task["gpu"])
        self._run.clear()  # libraries look for files in their folder, which the answer has had
        self._run.record({"starting": role})
        child = self._run.start(serve, role, settings, on_device=on_device)
        try:
            problem = wire.receive(child.channel)[0]
        except EOFError:
            problem = death(child.wait())[1]
        if problem:
            self._run.void(f"the {role} could not start: {problem}")
        self._run.record({"starting": None})
        self._on_device = child if on_device else None
        return child

    def _request(self, child: Child, method: str, plan: Plan, trial: Trial) -> Any:
        arguments = {"plan": plan[0], "input_count": len(trial.memories)}
        return wire.decode(*self._ask(child, [method, arguments], [*trial.memories, *plan[1]]))

    def _ask(self, child: Child, request: object, memories: Sequence[Any] = ()) -> Plan:
        try:
            with contextlib.suppress(ConnectionError):  # it may have left a reply
                wire.send(child.channel, request, memories)
            reply, memories = wire.receive(child.channel, self._task["memory_bytes"])
            report = reply.get("dict", reply)
            failure = report.get("failure")
        except (EOFError, ConnectionError):
            raise AnswerFailed(*death(child.wait())) from None
        except Exception:
            raise AnswerFailed(
                "error", "it sent its judge something unreadable or too large"
            ) from None
        if child is self._on_device and report.get("shortage"):
            self._run.void(report["shortage"])
        if failure:
            kind = Cheated if report.get("cheats") else AnswerFailed
            raise kind(*read_failure(failure))
        return reply, memories


def cross_checked(claimed: float, by_our_clock: float, steps: int) -> float:
    """The device's own figure, unless the judge's clock shows that to be too low."""
    return max(claimed, 0.8 * by_our_clock - _OVERHEAD_MILLISECONDS * (1 + steps))


def _same_bytes(a: Any, b: Any) -> bool:
    return bool(torch.equal(wire.memory_of(a), wire.memory_of(b)))
