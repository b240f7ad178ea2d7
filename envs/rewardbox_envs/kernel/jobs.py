"""Having the sandbox judge an answer: choosing its GPUs, building its job and holding its locks."""

import contextlib
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rewardbox import SandboxError
from rewardbox.sandbox import Job, Outcome, Sandbox, SelfTest
from rewardbox_envs.kernel import gpus, machine, store
from rewardbox_envs.kernel.report import Question, Report
from rewardbox_envs.kernel.settings import Settings

_CPU_JUDGE = "rewardbox_envs.kernel.judge.on_cpu:CpuJudge"
_GPU_JUDGE = "rewardbox_envs.kernel.gpu.on_gpu:GpuJudge"
_LARGE_TASK_BYTES = 3 << 30  # of the host's memory, for one answer on a GPU


class Jobs(NamedTuple):
    """Those of one task. Each self-test is for a GPU, or with `None` for the CPU."""

    settings: Settings
    run_timeout: float
    named: list[gpus.Gpu]
    self_test: Callable[[gpus.Gpu | None], SelfTest]

    def run(self, answer: str, sandbox: Sandbox, only: gpus.Gpu | None = None) -> Report:
        """With `only`, on that GPU, whether or not it has passed its self-test."""
        machine.require_triton()
        if not self.named:
            options = {"profile": machine.CPU_PROFILE, "self_test": self.self_test(None)}
            return self._read(sandbox.run(self._job(answer, _CPU_JUDGE, self.settings, **options)))
        choice = [only] if only else self._sound_gpus(sandbox)
        name, uuids = choice[0].name, tuple(gpu.uuid for gpu in choice)
        stored = store.entry_for(name, self.settings)
        settings = self.settings._replace(
            gpu_name=name, uuids=uuids, stored=stored.paths, large_task_bytes=_LARGE_TASK_BYTES
        )
        profile = machine.gpu_profile(self.named, stored.folder)
        with _Locks(choice, stored) as locks:
            job = self._job(
                answer, _GPU_JUDGE, settings, profile=profile, timed=True, on_question=locks.answer
            )
            outcome = sandbox.run(job)
            if Report(**outcome.notes).is_in_doubt:
                outcome = sandbox.run(job)
            return self._read(outcome)._replace(gpu_name=name)

    def _sound_gpus(self, sandbox: Sandbox) -> list[gpus.Gpu]:
        """Those that pass their self-test, of one model, since a task has one baseline."""
        sound = []
        for gpu in self.named:
            try:
                sandbox.require(self.self_test(gpu))
                sound.append(gpu)
            except SandboxError as error:
                failure = error
        if not sound:
            raise failure
        model = sound[self.settings.input_seed % len(sound)].name
        return [gpu for gpu in sound if gpu.name == model]

    def _job(self, answer: str, judge: str, settings: Settings, **options: Any) -> Job:
        return Job(
            judge=judge,
            task=pickle.dumps(settings),
            answer=answer,
            timeout=settings.timeout,
            run_timeout=max(self.run_timeout, settings.timeout),
            memory_mb=settings.memory_bytes >> 20,
            libraries=machine.libraries(),
            **options,
        )

    def _read(self, outcome: Outcome) -> Report:
        report, limit = Report(**outcome.notes), self.settings.timeout
        # Only that step's own limit counts, since an answer could use up the run's beforehand.
        if report.starting and outcome.slowest_case_seconds > limit:
            raise SandboxError(
                f"the {report.starting} did not start within the timeout of {limit:g} s"
            )
        if not (report.fault or report.has_met_answer):
            return Report(fault=f"the task's reference did not finish ({outcome.ending})")
        failure = report.failure or outcome.failure
        match outcome.failure:
            case "memory", _:  # which may be the cause of the failure that was recorded
                failure = outcome.failure
            case "timeout" as status, _ if not report.failure:  # each step has its own limit
                failure = status, f"it ran out of time {report.step}"
        is_unconfined = outcome.isolation == "none"
        return report._replace(
            failure=failure, isolation=outcome.isolation, forgeable=is_unconfined
        )


class _Locks(contextlib.ExitStack):
    """They are held out here, so that they outlast a judge that is stopped at a limit."""

    def __init__(self, choice: Sequence[gpus.Gpu], stored: store.Entry) -> None:
        super().__init__()
        self._choice, self._stored = choice, stored
        self._on_stored = self.enter_context(contextlib.ExitStack())
        self._on_memory = self.enter_context(contextlib.ExitStack())
        self._on_gpu = self.enter_context(contextlib.ExitStack())

    def answer(self, question: int) -> int:
        match question:
            case Question.TAKE_STORED:
                for held in self._on_gpu, self._on_memory, self._on_stored:
                    held.close()  # a judge that was lost in mid-run may have left it
                self._on_stored.enter_context(self._stored.held())
            case Question.LEAVE_STORED:
                self._on_stored.close()
            case Question.TAKE_MEMORY:
                self._on_memory.enter_context(gpus.take_a_place_for_a_large_task(self._choice))
            case Question.TAKE_GPU:
                return self._choice.index(self._on_gpu.enter_context(gpus.take_one(self._choice)))
            case Question.LEAVE_GPU:
                self._on_gpu.close()
        return 0
