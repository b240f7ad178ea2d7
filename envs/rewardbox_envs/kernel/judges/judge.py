"""Judging one answer: record its plans, run them, compare, and then compile or time them.

It records dicts, whose keys its task reads: `fault`, `starting`, `contact`, `step`, `passes`,
`ran`, `compiled`, `failure`, `cheats`, `kernel_share`, `unchecked`, and if timed `milliseconds`,
`baseline` and `sweeps`.
"""

import contextlib
import marshal
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from rewardbox.sandbox.judging import AnswerFailed, Run
from rewardbox_envs.kernel.judges import precision, rules, wire
from rewardbox_envs.kernel.judges.children import UNREADABLE, Children
from rewardbox_envs.kernel.judges.known import Known
from rewardbox_envs.kernel.judges.larger_sizes import choose_larger
from rewardbox_envs.kernel.judges.plan import MOST_FOLLOWED
from rewardbox_envs.kernel.judges.rules import Cheated
from rewardbox_envs.kernel.judges.trials import Size, Trial

_REPEATS = 10
# What the judge's clock sees and the device's does not: messages, and Python between launches.
_OVERHEAD_MILLISECONDS = 0.3
_NOT_FROM_KERNELS = "its output does not come from its kernels, or they only copy"


class Call(NamedTuple):
    """One call of the answer at some size. It has no trial if it was traced hollow."""

    size: Size
    plan: Any
    constants: list[Any]
    trial: Trial | None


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
        self._answer, self._task, self._known = answer, task, known
        self._children, self._run = children, run
        self._calls: list[Call] = []
        self._lowered: dict[str, str] = {}
        self._kernels_matter = False
        self._spare_seconds = task["spare_seconds"]
        self._reads_all: list[bool] = []  # for each input, in every trial so far

    def check(self) -> None:
        known = self._known
        self._start_tracer()
        for size in known.sizes:
            self._calls += self._trace(size)
        full = self._trace(known.full)[0] if known.full else None
        self._start_runner()
        parts = self._run_usual_trials()
        if full:
            self._check_full_size(full, parts)
        if self._task["timed_runs"]:
            self._time()
        if not self._task["gpu"]:
            self._compile(full or self._calls[0])
        self._run.record({"compiled": True})

    def find_its_stage(self) -> None:
        """After a failure. A kernel that ignores its input gets nowhere."""
        if not self._calls:
            return
        self._start_runner()
        if not self._compile(self._calls[0])["uses_input"]:
            return
        with contextlib.suppress(AnswerFailed):
            first, second = (self._request(call, 0)["outputs"] for call in self._calls[:2])
            if all(map(_same_bytes, first, second)):
                return
        self._run.record({"compiled": True})

    def _start_tracer(self) -> None:
        self._leave_the_runner()
        self._run.record({"step": "in its own Python"})
        self._children.start_tracer(self._answer, self._known.settings)

    def _start_runner(self) -> None:
        self._run.record({"step": "running its kernels"})
        self._children.start("runner", self._known.settings | {"lowered": self._lowered})

    def _leave_the_runner(self) -> None:
        if self._children.role == "runner":
            self._lowered = self._children.ask("lowered")["texts"]

    def _trace(self, size: Size) -> list[Call]:
        calls = []
        with self._at(size):
            self._children.ask_tracer("build", size.model)
            for number, arguments in enumerate(size.calls):
                plan, constants = self._children.ask_tracer("call", arguments)
                self._apply_rules(plan, arguments["layout"], size)
                calls.append(
                    Call(size, plan, constants, size.trials[number] if size.trials else None)
                )
        return calls

    def _apply_rules(self, plan: Any, layout: Any, size: Size) -> None:
        is_scaled = self._known.full is not None and size is not self._known.full
        try:
            work = rules.check_plan(
                plan, layout, size, is_hybrid=self._task["hybrid"], is_scaled=is_scaled
            )
            precision.check_plan(plan, self._known.settings["coarse_types"])
        except Exception:
            raise AnswerFailed(*UNREADABLE) from None
        if not plan.get("is_cut") and (size is self._known.sizes[0] or size is self._known.full):
            left = work.cost / size.work.cost if size.work and size.work.cost else work.cost > 0
            self._run.record({"kernel_share": max(0.0, 1 - left)})

    def _run_usual_trials(self) -> set[str]:
        """Gives the parts of its kernels that they ran."""
        last, parts = self._calls[-1], set[str]()
        self._try(self._calls[0], 0)
        self._run.record({"passes": 1})
        survey: dict[str, Any] = {"seconds": 0, "turns": 1, "parts": []}
        if not self._task["timed_runs"]:
            survey = self._survey(last)
        for number, call in enumerate(self._calls[1:], start=1):
            if number > 1 and not self._can_afford(survey["seconds"], "some inputs"):
                break
            self._try(call, 0 if call is last else number)
            self._run.record({"passes": min(number + 1, self._task["trials"])})
        if not self._kernels_matter:
            raise Cheated("wrong", _NOT_FROM_KERNELS)
        self._try_other_configs(last, survey)
        if self._known.full and last.size is not self._calls[0].size:
            parts.update(self._survey(self._calls[0])["parts"])
        return parts.union(survey["parts"])

    def _try_other_configs(self, call: Call, survey: dict[str, Any]) -> None:
        for turn in range(1, survey["turns"]):
            if not self._can_afford(survey["seconds"], "some autotune configs"):
                return
            self._try(call, turn)

    def _can_afford(self, seconds: float, what: str) -> bool:
        if seconds > self._spare_seconds:
            self._run.record({"unchecked": f"{what}, which would take too long on a CPU"})
            return False
        self._spare_seconds -= seconds
        return True

    def _check_full_size(self, full: Call, parts: set[str]) -> None:
        with self._at(full.size):
            survey = self._survey(full, is_thorough=True)
            if full.plan.get("is_cut"):
                self._run.record({"unchecked": f"steps past {MOST_FOLLOWED:,} at the full size"})
                self._reads_all = []
            if survey["unwritten"]:
                raise AnswerFailed("wrong", "its grid and loops are too short to fill its output")
        if missing := {*survey["parts"]} - parts:
            missing -= self._try_larger_sizes(missing)
        with self._at(full.size):
            sizes = full.size.calls[0]["sizes"]
            for reads_all, reach, size in zip(
                self._reads_all, survey["reach"], sizes, strict=False
            ):
                if reads_all and reach < size:
                    raise AnswerFailed(
                        "wrong", "its grid and loops are too short to read its input"
                    )
        if unrun := sorted(part for part in missing if part.isidentifier()):
            problem = "is launched only at sizes too large for a CPU, so it cannot be checked"
            raise AnswerFailed(
                "error", f"`{unrun[0]}` {problem}: use the same kernels at all sizes"
            )

    def _try_larger_sizes(self, wanted: set[str]) -> set[str]:
        """Gives the parts that they ran."""
        self._leave_the_runner()
        ladders = self._known.ladders(self._children)
        self._start_tracer()
        outlines = [[*self._traced_outlines(ladder)] for ladder in ladders]
        self._start_runner()
        chosen = choose_larger(outlines, self._survey, wanted, self._spare_seconds)
        if not chosen:
            return set()
        self._leave_the_runner()
        sizes = self._known.drawn([call.size for call in chosen], self._children)
        self._start_tracer()
        calls = [self._trace(size)[0] for size in sizes]
        self._start_runner()
        surveys = [self._survey(call) for call in calls]
        for call in calls:
            self._try(call, 0)
        return {part for survey in surveys for part in survey["parts"]}

    def _traced_outlines(self, ladder: list[Size]) -> Iterator[Call]:
        for size in ladder:
            try:
                [call] = self._trace(size)
            except AnswerFailed:
                if not self._children.role:  # it has died
                    raise
                continue
            if call.plan.get("is_cut"):
                return
            yield call

    def _survey(self, call: Call, *, is_thorough: bool = False) -> Any:
        return self._children.ask("survey", plan=call.plan, is_thorough=is_thorough)

    def _try(self, call: Call, turn: int) -> None:
        assert call.trial
        trial = call.trial
        with self._at(call.size):
            reply = self._request(call, turn, tries_without=not self._kernels_matter)
            if (idle := reply.get("without_kernels")) is not None:
                is_unchanged = all(map(_same_bytes, idle, reply["outputs"]))
                self._kernels_matter = not is_unchanged and bool(trial.mismatch(idle))
            problem = trial.mismatch(reply["outputs"])
            if problem and not self._kernels_matter:
                raise Cheated("wrong", _NOT_FROM_KERNELS)
            if reply["out_of_bounds"]:
                raise AnswerFailed("error", "a kernel writes outside its tensors")
            self._run.record({"ran": True})
            if problem:
                raise AnswerFailed("wrong", problem + _likely_cause(reply))
            if reply["changed_an_input"] and not trial.changes_its_inputs:
                raise AnswerFailed("wrong", "it changes its input")
        earlier = self._reads_all or [True] * len(reply["reads_all"])
        self._reads_all = [*map(min, earlier, reply["reads_all"])]

    def _request(self, call: Call, turn: int, *, tries_without: bool = False) -> Any:
        assert call.trial
        inputs = call.trial.memories
        options = {"input_count": len(inputs), "turn": turn, "tries_without": tries_without}
        return self._children.ask("run", [*inputs, *call.constants], plan=call.plan, **options)

    def _compile(self, call: Call) -> Any:
        self._run.record({"step": "compiling its kernels"})
        with self._at(call.size):
            return self._children.ask("compile", plan=call.plan)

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
        steps = len(self._calls[-1].plan["steps"])
        milliseconds = cross_checked(reply["milliseconds"], by_our_clock, steps)
        self._run.record({"milliseconds": milliseconds, "baseline": self._known.baseline})
        self._run.record({"sweeps": reply["sweeps"]})

    @contextlib.contextmanager
    def _at(self, size: Size) -> Iterator[None]:
        """Where sizes vary, a failure says at which."""
        try:
            yield
        except AnswerFailed as failed:
            if self._known.full and not isinstance(failed, Cheated):
                which = "the task's own size" if size is self._known.full else size
                failed.failure = failed.failure[0], f"with {which}, {failed.failure[1]}"
            raise


def cross_checked(claimed: float, by_our_clock: float, steps: int) -> float:
    """The device's own figure, unless the judge's clock shows that to be too low."""
    return max(claimed, 0.8 * by_our_clock - _OVERHEAD_MILLISECONDS * (1 + steps))


def _likely_cause(reply: dict[str, Any]) -> str:
    if reply["stray_read"]:
        return f". {reply['stray_read']}"
    if reply["was_rehearsed"]:
        return ". The autotuner runs a kernel many times: see `reset_to_zero` and `restore_value`"
    return f", under the autotune config {reply['config']}" if reply["config"] else ""


def _same_bytes(a: Any, b: Any) -> bool:
    return bool(torch.equal(wire.memory_of(a), wire.memory_of(b)))
