"""The kernel task."""

import hashlib
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rewardbox import Environment, Result
from rewardbox.authoring import OMITTED_AT_DEFAULT, Seconds
from rewardbox.sandbox import Sandbox, SelfTest
from rewardbox_envs.kernel import gpus, grading, kernelgym, problem_files, prompts, scaling
from rewardbox_envs.kernel.exchange import gaps
from rewardbox_envs.kernel.jobs import Jobs
from rewardbox_envs.kernel.report import Report
from rewardbox_envs.kernel.settings import Disclosed, Settings, Variable
from rewardbox_envs.kernel.targets import TARGETS
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.code_in_replies.blocks import find_code

_USUAL_SECONDS = 60.0
_CPU_ELEMENTS, _GPU_ELEMENTS = 1 << 14, 1 << 25
_MAX_CODE_CHARACTERS = 200_000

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
        speed: With `estimated`, the CPU pays for the speed that it expects on the target.
        devices: The GPUs to time on, by their numbers in `nvidia-smi`. It is never stored.
        kernelgym_url: A KernelGYM server that is to do the judging. It is never stored.
    """

    kind: Literal["kernel"] = "kernel"
    timeout: Seconds | Literal["auto"] = _USUAL_SECONDS
    run_timeout: Seconds = 300.0
    memory_mb: int = Field(default=4096, ge=16, le=1 << 24)
    code: str = Field(repr=False, max_length=_MAX_CODE_CHARACTERS)
    target: Literal["A100", "A10", "L40S", "RTX4090", "H100", "B200"] = "H100"
    max_elements: Annotated[int, Field(ge=1)] | Literal["auto"] | None = "auto"
    trials: int = Field(default=3, ge=2, le=20)  # each is the input of a timed call
    seed: int = 0
    tolerance: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    staged: bool = False
    baseline: Literal["eager", "compile"] = "eager"
    max_speedup: float = Field(default=3.0, gt=grading.SPEED_STEP, allow_inf_nan=False)
    entry_point: Annotated[str, Field(pattern=r"^[^\W\d]\w*$"), OMITTED_AT_DEFAULT] = "Model"
    hybrid: Annotated[bool, OMITTED_AT_DEFAULT] = False
    allow_tf32: Annotated[bool, OMITTED_AT_DEFAULT] = False
    speed: Annotated[Literal["estimated"] | None, OMITTED_AT_DEFAULT] = None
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
        if self.speed and self._is_timed:
            raise ValueError(
                'speed="estimated" is for a CPU: leave it out, or devices and kernelgym_url'
            )
        if self.speed and self.baseline == "compile":
            raise ValueError('only eager torch can be estimated: leave out baseline="compile"')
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
            estimated_on=self.target if self.speed else "",
            gaps=None if self.kernelgym_url else gaps.ON_A_GPU if self.devices else [*gaps.Gap],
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
    def inferred(self) -> dict[str, str]:
        if self._sizes_vary:
            sizes = ", ".join(f"{each.value} (a {each.role})" for each in self._template[1])
            return {"max_elements": f"the CPU also runs it with these sizes made smaller: {sizes}"}
        is_scaled = self.max_elements == "auto" and self.judged_code != self._plain_code
        return {"max_elements": "it is scaled down to the sizes in the prompt"} if is_scaled else {}

    @property
    def components(self) -> tuple[str, ...]:
        checks: tuple[str, ...] = "compiled", "correctness"
        if self.hybrid:
            checks += ("kernel_share",)
        if self.speed:
            checks += ("estimated_speedup",)
        return (*checks, "speedup") if self._is_timed else checks

    def extract(self, text: str) -> str | None:
        name = f"{self.entry_point}New"
        return find_code(text, name, continues=False) or prompts.cuda_source_in(text)

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        if self.kernelgym_url:
            work = self.judged_code, answer, self.trials, self.run_timeout, self.entry_point
            report = kernelgym.evaluate(self.kernelgym_url, *work)._replace(forgeable=True)
        else:
            report = self._jobs(self._settings).run(answer, sandbox)
        if report.failure and not report.ran and prompts.looks_like_cuda(answer):
            report = report._replace(failure=(report.failure[0], prompts.WANTS_TRITON))
        return self._grade(report)

    def sweep(self, sandbox: Sandbox, tries: dict[str, list[int]]) -> Report:
        """Time the reference under its own autotune configs, or else under each mix of `tries`."""
        settings = self._settings._replace(disclosed=self._settings.disclosed._replace(tries=tries))
        return self._jobs(settings).run(self.reference or "", sandbox)

    @property
    def _plain_code(self) -> str:
        return self.code.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def _sizes_vary(self) -> bool:
        return bool(self._template[1])

    @cached_property
    def _template(self) -> tuple[list[str | int], list[Variable]]:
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
            good = _known_good(target=self.target, devices=self.devices)
            return good._grade(good._jobs(good._settings).run(good.reference or "", sandbox, gpu))

        if gpu:
            return SelfTest(f"Kernels on the {gpu.name} at {gpu.files[0]}", run, _GPU_ADVICE)
        return SelfTest(f"Kernels on the CPU, for {self.target}", run, _CPU_ADVICE)

    def _jobs(self, settings: Settings) -> Jobs:
        return Jobs(settings, self.run_timeout, gpus.named(self.devices), self._self_test)

    def _grade(self, report: Report) -> Result:
        terms = self.components, self.trials, self.max_speedup
        return grading.grade(report, *terms, is_staged=self.staged)

    @cached_property
    def _settings(self) -> Settings:
        # An answer that could guess the inputs could bring the outputs with it.
        secret = hashlib.sha256(f"{self.seed} {self.code} {self.reference}".encode()).digest()
        target, memory = TARGETS[self.target], self.memory_mb << 20
        weight_seed = (42 + self.seed) % 2**32
        return Settings(
            Disclosed(
                self.entry_point, weight_seed, self.allow_tf32, target, memory, {}, bool(self.speed)
            ),
            self.judged_code,
            *self._template,
            input_seed=int.from_bytes(secret[:7]),
            trials=self.trials,
            tolerance=self.tolerance,
            hybrid=self.hybrid,
            staged=self.staged,
            baseline=self.baseline,
            timeout=_USUAL_SECONDS if self.timeout == "auto" else self.timeout,
            # With a GPU, the judge lowers it for an answer, once it knows the task's size.
            memory_bytes=memory * (16 if self.devices else 1),
            answer_bytes=memory,
        )


def _known_good(**overrides: Any) -> KernelTask:
    return KernelTask(**{**problem_files.fields("self_test"), "trials": 2, **overrides})
