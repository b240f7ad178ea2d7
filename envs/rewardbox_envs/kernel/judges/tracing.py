"""Running an answer's Python, to record what it would do.

Nothing here is a defence. Whatever an answer hides from the record is simply not done.
"""

import itertools
import linecache
import sys
from types import ModuleType
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from rewardbox.sandbox.inside.failures import ANSWER_FILE, describe
from rewardbox.sandbox.inside.protocol import CHANNEL
from rewardbox_envs.kernel.judges import pretend, wire
from rewardbox_envs.kernel.judges.kernels import Exporter

MAX_STEPS = 2000
MAX_CONFIGS = 64

_EMPTY = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_FILLED = {
    f"{a}{b}{c}"
    for b in ("zeros", "ones", "full")
    for a, c in [("", ""), ("", "_like"), ("new_", "")]
}
_COPIES = {"clone", "_to_copy"}
_READS = {torch.Tensor.numpy, torch.Tensor.tolist, torch.Tensor.__array__, torch.Tensor.__dlpack__}


class OutsideKernels(BaseException):
    """The answer does work outside its kernels. It is no `Exception`, so no fallback hides it."""


class Plan:
    """Buffers, and steps on them. A buffer is live once its content may depend on an input."""

    def __init__(self, inputs: list[wire.Memory], parameters: list[Any]) -> None:
        self.buffers: list[list[Any]] = [["input", number] for number in range(len(inputs))]
        self.steps: list[dict[str, Any]] = []
        self.constants: list[wire.Memory] = []
        self.exporter = Exporter()
        self.starts_as: dict[int, tuple[Any, Any]] = {}  # a new tensor, and its one value if any
        self._live = {_key(memory): (number, memory) for number, memory in enumerate(inputs)}
        self._parameters = set(map(_key, parameters))

    def is_live(self, value: object) -> bool:
        key = _key(value) if isinstance(value, torch.Tensor) else None
        return key in self._live and key not in self._parameters

    def encode(self, value: object) -> Any:
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            return wire.encode(value, self._number_of, self.exporter.encode)

    def add(self, **step: Any) -> None:
        if len(self.steps) >= MAX_STEPS:
            raise RuntimeError(f"one call may make at most {MAX_STEPS:,} launches and copies")
        self.steps.append(step)

    def _number_of(self, tensor: Any) -> int:
        if (key := _key(tensor)) not in self._live:
            self._live[key] = len(self.buffers), tensor
            if key in self.starts_as:
                self.buffers.append(["empty", tensor.untyped_storage().nbytes()])
                whole, value = self.starts_as[key]
                if value is not None:
                    self.add(fill=self.encode(whole), value=value)
            else:
                self.buffers.append(["constant", len(self.constants)])
                self.constants.append(wire.memory_of(tensor).clone())
        return self._live[key][0]


class Operations(TorchDispatchMode):  # type: ignore[misc]
    """On live tensors, torch may allocate, view, fill and copy. On others, it may do anything."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        plan, name, kwargs = self._plan, op.overloadpacket.__name__, kwargs or {}
        only_views = op.is_view or name == "_unsafe_view" or torch.Tag.inplace_view in op.tags
        if name in _EMPTY | _FILLED:
            made = op(*args, **kwargs)
            value = made.flatten()[0].item() if name in _FILLED and made.numel() else None
            plan.starts_as[_key(made)] = made.detach(), value
            return made
        tensors = [v for v in wire.leaves([args, kwargs]) if isinstance(v, torch.Tensor)]
        if only_views or not any(map(plan.is_live, tensors)):
            for tensor in tensors if op._schema.is_mutable and not only_views else ():
                plan.starts_as.pop(_key(tensor), None)
            return op(*args, **kwargs)
        if name in ("zero_", "fill_") and len(tensors) == 1:
            plan.add(fill=plan.encode(args[0]), value=args[1] if name == "fill_" else 0)
            return args[0]
        if name in _COPIES:
            made = op(*args, **kwargs)
            plan.starts_as[_key(made)] = made, None
            args = made, args[0]
        elif name != "copy_":
            _refuse("its host code reads a value" if "scalar" in name else f"torch runs `{name}`")
        plan.add(copy=plan.encode(args[1]), into=plan.encode(args[0]))
        return args[0]


class Reads(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _READS and self._plan.is_live(args[0]):
            _refuse("its host code reads a tensor, as for NumPy")
        return function(*args, **kwargs or {})


class Launches:
    """Stands in for Triton's launcher and autotuner. A launch has a variant for each config."""

    def __init__(self, tries: dict[str, list[Any]]) -> None:
        self.plan = Plan([], [])  # what is launched while the model is built counts for nothing
        self._tries = [dict(zip(tries, c, strict=True)) for c in itertools.product(*tries.values())]
        self._variants: list[dict[str, Any]] | None = None
        JITFunction.run = lambda *args, **kwargs: self._launch(*args, **kwargs)
        Autotuner.run = lambda *args, **kwargs: self._tune(*args, **kwargs)

    def _tune(self, tuner: Any, /, *args: Any, **kwargs: Any) -> None:
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        configs = tuner.prune_configs(kwargs)[:MAX_CONFIGS]
        tuner.best_config, given = configs[0], tuner.nargs | kwargs
        tuner.pre_hook(given | configs[0].all_kwargs(), reset_only=True)
        if configs[0].pre_hook:
            configs[0].pre_hook(given | configs[0].all_kwargs())
        self._variants = []
        try:
            for config in configs:
                tuner.fn.run(*args, **kwargs, **config.all_kwargs())
            if self._variants:
                self.plan.add(launch=self._variants)
        finally:
            self._variants = None

    def _launch(self, kernel: Any, /, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> None:
        given, variants = dict(zip(kernel.arg_names, args, strict=False)) | kwargs, []
        known = {*kernel.arg_names, "num_warps", "num_stages"}
        tries = [t for t in self._tries if t.keys() <= known and self._variants is None]
        defaults = {p.name: p.default for p in kernel.params if p.has_default}
        if len(given) != len(args) + len(kwargs):
            raise TypeError(f"{kernel.__name__} got too many arguments")
        for arguments in (given | changes for changes in tries or [{}]):
            sizes = [*map(int, grid(defaults | arguments) if callable(grid) else grid)]
            encode = self.plan.encode
            variants.append({"kernel": encode(kernel), "grid": sizes, "with": encode(arguments)})
        if self._variants is not None:
            self._variants += variants
        elif not warmup:
            self.plan.add(launch=variants)


def trace_answer(answer: str, settings: dict[str, Any]) -> None:
    """The answer's side. It builds one model, and reports a plan for each call."""
    pretend.answer_questions_about(settings["target"])
    launches = Launches(settings["tries"])
    try:
        with torch.no_grad(), pretend.AsIfOnCuda():
            with torch._C.DisableTorchFunction():
                init_inputs = wire.decode(*wire.receive(CHANNEL))
            model = _build(answer, init_inputs, settings["weight_seed"])
            while True:
                _trace_call(model, launches)
    except BaseException as error:
        failure = ("wrong", error.args[0]) if type(error) is OutsideKernels else describe(error)
        wire.send(CHANNEL, {"failure": failure, "cheats": type(error) is OutsideKernels})


def _build(answer: str, init_inputs: list[Any], seed: int) -> Any:
    # Triton reads a kernel's source back through this.
    linecache.cache[ANSWER_FILE] = (len(answer), None, answer.splitlines(True), ANSWER_FILE)
    module = sys.modules["solution"] = ModuleType("solution")
    module.__file__ = ANSWER_FILE
    exec(compile(answer, ANSWER_FILE, "exec", dont_inherit=True), vars(module))
    if not hasattr(module, "ModelNew"):
        raise NameError("the answer does not define 'ModelNew'")
    torch.default_generator.manual_seed(seed)
    return module.ModelNew(*init_inputs)


def _trace_call(model: Any, launches: Launches) -> None:
    with torch._C.DisableTorchFunction():
        (layout, sizes), _ = wire.receive(CHANNEL)
        memories = [torch.empty(size, dtype=torch.uint8) for size in sizes]
        inputs = wire.decode(layout, memories)
    weights = [*model.parameters()] if isinstance(model, torch.nn.Module) else []
    plan = launches.plan = Plan(memories, weights)
    with Reads(plan), Operations(plan):
        outputs = wire.leaves(model(*inputs))
    if not all(isinstance(output, torch.Tensor) for output in outputs):
        raise TypeError("forward must return tensors")
    message = {"outputs": plan.encode(outputs), "buffers": plan.buffers, "steps": plan.steps}
    with torch._C.DisableTorchFunction():
        wire.send(CHANNEL, message | {"kernels": plan.exporter.kernels}, plan.constants)


def _key(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def _refuse(what: str) -> NoReturn:
    raise OutsideKernels(f"the work must be done in Triton kernels, but {what}")
