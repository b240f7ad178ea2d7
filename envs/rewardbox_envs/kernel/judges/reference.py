"""The task's own model: the trials that it gives, and how near an output must be."""

import contextlib
import copy
from typing import Any, NamedTuple

import torch

from rewardbox_envs.kernel.judges import devices, pretend, weights, wire

_TOLERANCES = {torch.float64: 1e-8, torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 2e-2}
# How far from 0 each trial's `torch.rand` reaches, on both sides. 0 leaves it as it is.
_SPREADS = (1, 0, 8)
_ROUNDING_ALLOWANCE = 4


class Expected(NamedTuple):
    exact: Any
    dtype: Any
    tolerance: float  # the error allowed is this share of an element,
    slack: float  # and this much more

    def mismatch(self, actual: Any) -> str | None:
        """It never says what was expected."""
        if actual.shape != self.exact.shape or actual.dtype != self.dtype:
            wanted = f"{self.dtype} of shape {tuple(self.exact.shape)}"
            return f"it gives {actual.dtype} of shape {tuple(actual.shape)}, and not {wanted}"
        actual = actual.to(self.exact.dtype)
        is_near = actual == self.exact
        if self.dtype.is_floating_point:
            is_near = (actual - self.exact).abs_() <= self.exact.abs() * self.tolerance + self.slack
        if wrong := int((~is_near).sum()):
            nans = int(actual.isnan().sum())
            unset = f", and {nans:,} are NaN or were never written" if nans else ""
            return f"{wrong:,} of {actual.numel():,} values are off{unset}"
        return None


class Trial(NamedTuple):
    layout: Any
    memories: list[Any]
    expected: list[Expected]
    changes_its_inputs: bool

    @property
    def size(self) -> int:
        """The bytes of its inputs and outputs."""
        return sum(map(len, self.memories)) + sum(int(e.exact.nbytes) for e in self.expected)

    def mismatch(self, outputs: list[Any]) -> str | None:
        if len(outputs) != len(self.expected):
            return f"it gives {len(outputs)} tensors, and not {len(self.expected)}"
        return next(filter(None, map(Expected.mismatch, self.expected, outputs)), None)


def read_trial(fields: list[Any]) -> Trial:
    """A trial that has crossed from the reference's process, as plain tuples."""
    layout, memories, expected, changes_its_inputs = fields
    return Trial(layout, memories, [Expected(*each) for each in expected], changes_its_inputs)


class Reference:
    """Lives in a child of the judge that ends before any answer starts, and takes its context."""

    def __init__(self, task: dict[str, Any]) -> None:
        self._task, self._device = task, devices.open_device(task)
        self._names: dict[str, Any] = {"__name__": "reference"}

    def draw(self, memories: list[Any]) -> dict[str, Any]:
        """All that the judge needs of the task. Raises an `Exception` if that cannot be used."""
        task = self._task
        # Built on the CPU, as the answer is, so that both draw the same weights.
        with pretend.AsIfOnCuda():
            exec(compile(task["code"], "<task>", "exec", dont_inherit=True), self._names)
            torch.default_generator.manual_seed(task["weight_seed"])
            init_inputs = list(self._names["get_init_inputs"]())
            torch.default_generator.manual_seed(task["weight_seed"])
            self._model = self._names["Model"](*copy.deepcopy(init_inputs))
            weights.vary(self._model, uniform := weights.uniform_kinds(self._model))
        self._model.to(self._device.name)
        trials = [self._trial(number) for number in range(task["trials"])]
        if not trials[0].mismatch([e.exact.to(e.dtype) for e in trials[1].expected]):
            raise ValueError("its output hardly depends on its input, so a constant would pass")
        return {
            "init_inputs": wire.pack([init_inputs, uniform]),
            "trials": trials,
            "baseline": self._latency(trials) if task["timed_runs"] else None,
        }

    def _latency(self, trials: list[Trial]) -> float:
        model = self._model
        if self._task["baseline"] == "compile":
            devices.use_a_new_cache()
            model = torch.compile(model, options={"compile_threads": 1})  # no new interpreters
        inputs: list[Any] = []

        def prepare(number: int) -> None:
            inputs[:] = self._inputs(trials[number % len(trials)])

        runs = self._task["timed_runs"]
        return devices.latency(self._device, prepare, lambda: model(*inputs), runs)

    def _trial(self, number: int) -> Trial:
        """With signed values if the reference takes them, or else x would pass as ReLU."""
        for spread in [s for s in (8, 1) if s <= _SPREADS[number % len(_SPREADS)]]:
            with contextlib.suppress(Exception):
                return self._draw(number, spread)
        return self._draw(number, 0)

    def _draw(self, number: int, spread: int) -> Trial:
        torch.default_generator.manual_seed(self._task["input_seed"] + number)
        rand = torch.rand
        try:
            if spread:  # from within, so that what is built on it keeps its structure
                torch.rand = lambda *args, **kwargs: (2 * rand(*args, **kwargs) - 1) * spread
            with pretend.AsIfOnCuda():
                drawn = list(self._names["get_inputs"]())
        finally:
            torch.rand = rand
        layout, memories = wire.pack(drawn)
        trial = Trial(layout, [memory.cpu() for memory in memories], [], False)
        inputs = self._inputs(trial)
        outputs, again = (self._call(self._model, x) for x in (inputs, self._inputs(trial)))
        try:
            doubled = [x.double() if _is_float(x) else x for x in self._inputs(trial)]
            exact = self._call(copy.deepcopy(self._model).double(), doubled)
        except RuntimeError:  # it names its own types, or does not fit
            exact = outputs
        trial.expected.extend(map(self._expect, outputs, exact))
        if not all(map(nearly_equal, outputs, again)):
            raise ValueError("its output is random")
        after = (memory.cpu() for memory in wire.pack(inputs)[1])
        return trial._replace(changes_its_inputs=not all(map(torch.equal, after, trial.memories)))

    def _expect(self, output: Any, exact: Any) -> Expected:
        if not output.is_floating_point():
            return Expected(output.long(), output.dtype, 0, 0)
        if not (output.isfinite().all() and exact.isfinite().all()):
            raise ValueError("its output is not finite")
        exact = exact.to(torch.promote_types(output.dtype, torch.float32))  # full shapes are large
        tolerance = self._task["tolerance"] or _TOLERANCES[output.dtype]
        # Scaled to the output, so that zeros never pass, and no tighter than torch itself manages.
        rounding = float((output - exact).abs().max()) if output.numel() else 0
        slack = tolerance * float(exact.abs().mean()) + _ROUNDING_ALLOWANCE * rounding
        return Expected(exact, output.dtype, tolerance, slack)

    def _inputs(self, trial: Trial) -> list[Any]:
        memories = [memory.to(self._device.name, copy=True) for memory in trial.memories]
        return list(wire.decode(trial.layout, memories))

    def _call(self, model: Any, inputs: list[Any]) -> list[Any]:
        is_real = self._device.name == "cuda"
        with contextlib.nullcontext() if is_real else pretend.AsIfOnCuda():
            outputs = wire.leaves(model(*inputs))
        return [output.detach().to("cpu", copy=True) for output in outputs]


def nearly_equal(a: Any, b: Any) -> bool:
    """Loosely: whether two runs computed the same thing."""
    a, b = a.double(), b.double()
    return bool(((a - b).abs() <= 0.02 * (b.abs() + b.abs().mean())).all())


def _is_float(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()
