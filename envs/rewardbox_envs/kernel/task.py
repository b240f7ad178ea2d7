"""The kernel task."""

import hashlib
import marshal
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rewardbox import CaseResult, Environment, Result, SandboxError
from rewardbox.authoring import OMITTED_AT_DEFAULT, Seconds
from rewardbox.sandbox import Job, Outcome, Sandbox, SelfTest
from rewardbox_envs.kernel import gpus, kernelgym, machine, problem_files, prompts, scaling, store
from rewardbox_envs.kernel.locks import Locks
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.code_in_replies.blocks import find_code

# The compute capability, the most shared memory for a block, and the number of processors.
TARGETS = {
    "A100": (80, 166_912, 108),
    "A10": (86, 101_376, 72),
    "L40S": (89, 101_376, 142),
    "H100": (90, 232_448, 132),
    "B200": (100, 232_448, 148),
}

_CPU_JUDGE = "rewardbox_envs.kernel.judges.on_cpu:KernelJudge"
_GPU_JUDGE = "rewardbox_envs.kernel.judges.on_gpu:KernelJudge"
_FOR_THE_JUDGE = "trials tolerance staged baseline entry_point hybrid allow_tf32".split()
_DECIDING_THE_TRIALS = (
    "code entry_point trials tolerance allow_tf32 baseline weight_seed input_seed".split()
)
_USUAL_SECONDS = 60.0
_CPU_ELEMENTS, _GPU_ELEMENTS = 1 << 14, 1 << 25
_LARGE_TASK_BYTES = 3 << 30  # of the host's memory, for one answer on a GPU
_MAX_CODE_CHARACTERS = 200_000
_TIMED_RUNS = 20
_SPEED_STEP = 1.1
_CREDIT_FOR_EACH_STAGE = 0.1

_CPU_ADVICE = 'Reinstall torch and Triton together: in a clone, pip install ".[kernel]".'
_GPU_ADVICE = (
    "See with nvidia-smi that the GPU has free memory and, in Exclusive_Process mode, no other "
    "process, and that its driver is new enough for this torch."
)


def _as_numbers(devices: Any) -> Any:
    listed = str(devices).split(",") if isinstance(devices, str | int | float) else devices or ()
    return [str(device).strip().removeprefix("cuda:") for device in listed]


def _present(indices: tuple[int, ...]) -> tuple[int, ...]:
    gpus.named(indices)
    return indices


Devices = Annotated[tuple[int, ...], BeforeValidator(_as_numbers), AfterValidator(_present)]


class KernelTask(Environment):
    """Checks a Triton `ModelNew` against a PyTorch `Model`, and on a GPU times it.

    Attributes:
        code: In KernelBench's format: it defines `Model`, `get_inputs` and `get_init_inputs`.
        target: The GPU that the kernels must compile for, when they are checked without one.
        max_elements: Shapes are scaled down until the inputs hold about this many. With `auto`, the
            CPU takes several sizes, a GPU 2 ** 25, and KernelGYM the task's own, as `None` does.
        trials: How many inputs are drawn.
        seed: Which.
        tolerance: The error allowed, as a share of the output. By default it follows the type.
        staged: Pay a wrong answer 0.1 for compiling, and 0.1 more for running too.
        baseline: What a kernel is timed against.
        max_speedup: The speedup that earns the whole of the speed term.
        entry_point: The reference's class. The answer's has `New` after that name.
        hybrid: Let torch's operators do part of the work, as KernelBench does.
        allow_tf32: Let products of float32 be rounded to TF32, with a tolerance to match.
        devices: The GPUs to time on, by their numbers in `nvidia-smi`. It is never stored.
        kernelgym_url: A KernelGYM server that is to do the judging. It is never stored.
    """

    kind: Literal["kernel"] = "kernel"
    timeout: Seconds | Literal["auto"] = _USUAL_SECONDS
    run_timeout: Seconds = 300.0
    memory_mb: int = Field(default=4096, ge=16, le=1 << 24)
    code: str = Field(repr=False, max_length=_MAX_CODE_CHARACTERS)
    target: Literal["A100", "A10", "L40S", "H100", "B200"] = "H100"
    max_elements: Annotated[int, Field(ge=1)] | Literal["auto"] | None = "auto"
    trials: int = Field(default=3, ge=2, le=_TIMED_RUNS)
    seed: int = 0
    tolerance: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    staged: bool = False
    baseline: Literal["eager", "compile"] = "eager"
    max_speedup: float = Field(default=3.0, gt=_SPEED_STEP, allow_inf_nan=False)
    entry_point: Annotated[str, Field(pattern=r"^[^\W\d]\w*$"), OMITTED_AT_DEFAULT] = "Model"
    hybrid: Annotated[bool, OMITTED_AT_DEFAULT] = False
    allow_tf32: Annotated[bool, OMITTED_AT_DEFAULT] = False
    devices: Devices = Field(default=(), exclude=True)
    kernelgym_url: str = Field(default="", pattern=r"^(https?://\S+)?$", exclude=True)

    audit_probes = "rewardbox_envs.kernel.probes:KernelProbes"
    lists_all_components: ClassVar[bool] = True
    test_fields: ClassVar[tuple[str, ...]] = ("code",)

    @model_validator(mode="after")
    def _check(self) -> Self:
        defined = {getattr(s, "name", None) for s in syntax.parse(self.code, "the code")}
        needed = self.entry_point, "get_inputs", "get_init_inputs"
        if missing := [name for name in needed if name not in defined]:
            raise ValueError(f"the code must define {missing[0]}")
        if self.kernelgym_url and (self.hybrid or self.allow_tf32):
            raise ValueError("KernelGYM has rules of its own: leave out hybrid and allow_tf32")
        if self.devices and self.kernelgym_url:
            raise ValueError("give devices or kernelgym_url, not both")
        return self

    @classmethod
    def self_tests(cls, **overrides: Any) -> list[SelfTest]:
        known_good = _known_good(**overrides)
        if known_good.kernelgym_url:
            return [SelfTest("Kernels on KernelGYM", known_good._judge_reference, "See its log.")]
        on_cpu = _known_good(**overrides | {"devices": ()})._self_test(None)
        return [on_cpu, *map(known_good._self_test, gpus.named(known_good.devices))]

    @property
    def prompt(self) -> str:
        shown = self._plain_code if self._sizes_vary else self.judged_code
        request = prompts.request(
            self.entry_point,
            is_hybrid=self.hybrid,
            allows_tf32=self.allow_tf32,
            sizes_vary=self._sizes_vary,
            code="" if self.kernelgym_url else self.code,
        )
        parts = [self.task.strip(), f"```python\n{shown.strip()}\n```", request]
        return "\n\n".join(filter(None, parts))

    @cached_property
    def judged_code(self) -> str:
        """`code` with the shapes that it is run with. Where those vary, they are small ones."""
        code, most = self._plain_code, self.max_elements
        if most == "auto":
            most = None if self.kernelgym_url else _GPU_ELEMENTS if self.devices else _CPU_ELEMENTS
        return scaling.scaled_down(code, most) if most else code

    @property
    def components(self) -> tuple[str, ...]:
        checks: tuple[str, ...] = "compiled", "correctness"
        if self.hybrid:
            checks += ("kernel_share",)
        return (*checks, "speedup") if self._is_timed else checks

    def extract(self, text: str) -> str | None:
        name = f"{self.entry_point}New"
        return find_code(text, name, continues=False) or prompts.cuda_source_in(text)

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        if prompts.is_cuda_source(answer):
            return self._grade({"failure": ("error", prompts.WANTS_TRITON), "forgeable": False})
        if self.kernelgym_url:
            work = self.judged_code, answer, self.trials, self.run_timeout, self.entry_point
            return self._grade(kernelgym.evaluate(self.kernelgym_url, *work) | {"forgeable": True})
        return self._grade(self._notes(answer, sandbox, {}))

    def sweep(self, sandbox: Sandbox, tries: dict[str, list[int]]) -> tuple[str, list[Any]]:
        """Time the reference under each config: the GPU's name, and the timings of each launch.

        Raises:
            ValueError: The reference does not pass.
        """
        notes = self._notes(self.reference or "", sandbox, tries)
        if "fault" in notes or "failure" in notes:
            raise ValueError(notes.get("fault") or notes["failure"][1])
        return notes.get("gpu", self.target), notes["sweeps"]

    @property
    def _plain_code(self) -> str:
        return self.code.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def _sizes_vary(self) -> bool:
        return bool(self._template[1])

    @cached_property
    def _template(self) -> tuple[list[str | int], list[dict[str, Any]]]:
        """The code in pieces, and the sizes between them that the CPU may choose."""
        if self.max_elements != "auto" or self._is_timed or self.judged_code == self._plain_code:
            return [], []
        return scaling.template(self._plain_code)

    @property
    def _is_timed(self) -> bool:
        return bool(self.devices or self.kernelgym_url)

    def _judge_reference(self, sandbox: Sandbox) -> Result:
        return self.judge(self.reference or "", sandbox)

    def _self_test(self, gpu: gpus.Gpu | None) -> SelfTest:
        def run(sandbox: Sandbox) -> Result:
            known_good = _known_good(target=self.target, devices=self.devices)
            answer, on = known_good.reference or "", [gpu] if gpu else []
            return known_good._grade(known_good._run(answer, sandbox, on, {}))

        if gpu:
            return SelfTest(f"Kernels on the {gpu.name} at {gpu.files[0]}", run, _GPU_ADVICE)
        return SelfTest(f"Kernels on the CPU, for {self.target}", run, _CPU_ADVICE)

    def _notes(self, answer: str, sandbox: Sandbox, tries: dict[str, list[int]]) -> dict[str, Any]:
        return self._run(answer, sandbox, self._sound_gpus(sandbox) if self.devices else [], tries)

    def _sound_gpus(self, sandbox: Sandbox) -> list[gpus.Gpu]:
        """Those that pass their self-test, of one model, since a task has one baseline."""
        sound = []
        for gpu in gpus.named(self.devices):
            try:
                sandbox.require(self._self_test(gpu))
                sound.append(gpu)
            except SandboxError as error:
                failure = error
        if not sound:
            raise failure
        model = sound[self._settings["input_seed"] % len(sound)].name
        return [gpu for gpu in sound if gpu.name == model]

    def _run(
        self, answer: str, sandbox: Sandbox, on: Sequence[gpus.Gpu], tries: dict[str, list[int]]
    ) -> dict[str, Any]:
        machine.require_triton()
        settings = self._settings | {"tries": tries}
        if not on:
            job = self._job(answer, _CPU_JUDGE, settings, self_test=self._self_test(None))
            return self._notes_from(sandbox.run(job))
        stored = store.entry_for(on[0].name, [settings[name] for name in _DECIDING_THE_TRIALS])
        settings |= {"gpu": on[0].name, "uuids": [gpu.uuid for gpu in on], "stored": stored.paths}
        with Locks(on, stored) as locks:
            job = self._job(answer, _GPU_JUDGE, settings, timed=True, on_question=locks.answer)
            outcome = sandbox.run(job)
            if outcome.notes.get("may_be_a_passing_fault"):
                outcome = sandbox.run(job)
            return self._notes_from(outcome) | {"gpu": on[0].name}

    def _job(self, answer: str, judge: str, settings: dict[str, Any], **options: Any) -> Job:
        return Job(
            judge=judge,
            task=marshal.dumps(settings, 2),  # later versions vary with reference counts
            answer=answer,
            timeout=self._step_seconds,
            run_timeout=max(self.run_timeout, self._step_seconds),
            memory_mb=self._memory_mb,
            libraries=machine.libraries_for(self.code),
            profile=machine.profile_for(gpus.named(self.devices)),
            **options,
        )

    def _notes_from(self, outcome: Outcome) -> dict[str, Any]:
        notes, limit = outcome.notes, self._step_seconds
        # Only that step's own limit counts, since an answer could use up the run's beforehand.
        if notes.get("starting") and outcome.slowest_case_seconds > limit:
            raise SandboxError(
                f"the {notes['starting']} did not start within the timeout of {limit:g} s"
            )
        if "fault" not in notes and "contact" not in notes:
            notes["fault"] = f"the task's reference did not finish ({outcome.ending})"
        if outcome.ending == "timeout":
            notes.setdefault("failure", ("timeout", f"it ran out of time {notes.get('step')}"))
        elif outcome.ending == "memory":
            notes["failure"] = "memory", "it ran out of memory"
        elif outcome.ending != "finished":
            notes.setdefault("failure", ("error", f"it broke a limit ({outcome.ending})"))
        return notes | {"isolation": outcome.isolation, "forgeable": outcome.isolation == "none"}

    @property
    def _memory_mb(self) -> int:
        """With a GPU, the judge lowers it for an answer, once it knows the task's size."""
        return self.memory_mb * (16 if self.devices else 1)

    @property
    def _step_seconds(self) -> float:
        return _USUAL_SECONDS if self.timeout == "auto" else self.timeout

    @cached_property
    def _settings(self) -> dict[str, Any]:
        capability, shared_bytes, processors = TARGETS[self.target]
        target = {"capability": capability, "shared_bytes": shared_bytes, "processors": processors}
        # An answer that could guess the inputs could bring the outputs with it.
        secret = hashlib.sha256(f"{self.seed} {self.code} {self.reference}".encode()).digest()
        template, variables = self._template
        return {
            **{name: getattr(self, name) for name in _FOR_THE_JUDGE},
            "template": template,
            "variables": variables,
            "timeout": self._step_seconds,
            "code": self.judged_code,
            "target": {"name": self.target, **target},
            "weight_seed": (42 + self.seed) % 2**32,
            "input_seed": int.from_bytes(secret[:7]),
            "timed_runs": _TIMED_RUNS,
            "memory_bytes": self._memory_mb << 20,
            "large_task_bytes": _LARGE_TASK_BYTES,
            "answer_bytes": self.memory_mb << 20,
        }

    def _grade(self, notes: dict[str, Any]) -> Result:
        if "fault" in notes:
            return Result.unscored(notes["fault"])
        status, feedback = notes.get("failure", ("passed", ""))
        compiled = bool(notes.get("compiled")) and not notes.get("cheats")
        components = dict.fromkeys(self.components, 0.0) | {"compiled": float(compiled)}
        score = 0.0
        if self.staged and compiled:
            score = _CREDIT_FOR_EACH_STAGE * (2 if notes.get("ran") else 1)
        if status == "passed":
            score = components["correctness"] = 1.0
            feedback = "It is correct. It was not timed, so there is no speed term."
            if self.hybrid:
                components["kernel_share"] = round(notes.get("kernel_share", 0.0), 4)
            if "unchecked" in notes:
                feedback += f" Not checked: {notes['unchecked']}."
        if status == "passed" and self._is_timed:
            speedup = components["speedup"] = stepped(notes["baseline"] / notes["milliseconds"])
            score += (min(max(speedup, 1), self.max_speedup) - 1) / (self.max_speedup - 1)
            feedback = (
                f"It takes {notes['milliseconds']:.3g} ms, against {notes['baseline']:.3g} ms."
            )
        statuses: list[Any] = ["passed"] * notes.get("passes", 0)
        if status != "passed" and len(statuses) < self.trials:
            statuses.append(status)
        statuses += ["skipped"] * (self.trials - len(statuses))
        return Result(
            status=status,
            score=score,
            cases=tuple(CaseResult(id=f"trial_{n}", status=s) for n, s in enumerate(statuses)),
            reward_components=components,
            feedback=feedback,
            isolation=notes.get("isolation"),
            forgeable=notes["forgeable"],
        )


def _known_good(**overrides: Any) -> KernelTask:
    return KernelTask(**{**problem_files.fields("self_test"), "trials": 2, **overrides})


def stepped(speedup: float) -> float:
    """To a power of 1.1, towards 1, so that noise between like kernels earns nothing.

    >>> stepped(1.09), stepped(0.92), stepped(1.3)
    (1.0, 1.0, 1.21)
    """
    return float(f"{_SPEED_STEP ** int(math.log(speedup, _SPEED_STEP)):.3g}")
