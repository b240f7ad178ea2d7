"""Running an answer's Python, to record what it would do.

Nothing here is a defence. Whatever an answer hides from the record is simply not done.
"""

import linecache
import sys
from types import ModuleType
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from rewardbox.sandbox.judging import ANSWER_FILE, CHANNEL, describe
from rewardbox_envs.kernel.judges import pretend, weights, wire
from rewardbox_envs.kernel.judges.launches import Launches
from rewardbox_envs.kernel.judges.plan import Plan, storage_key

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
            plan.starts_as[storage_key(made)] = made.detach(), value
            return made
        tensors = [v for v in wire.leaves([args, kwargs]) if isinstance(v, torch.Tensor)]
        if only_views or not any(map(plan.is_live, tensors)):
            if op._schema.is_mutable and not only_views:
                for tensor in tensors:
                    plan.starts_as.pop(storage_key(tensor), None)
            return op(*args, **kwargs)
        if name in ("zero_", "fill_") and len(tensors) == 1:
            plan.add(fill=plan.encode(args[0]), value=args[1] if name == "fill_" else 0)
            return args[0]
        if name == "cat" or (name == "constant_pad_nd" and min(args[1]) >= 0):
            return self._assemble(op(*args, **kwargs), name, *args)
        if name in _COPIES:
            made = op(*args, **kwargs)
            plan.starts_as[storage_key(made)] = made, None
            args = made, args[0]
        elif name not in ("copy_", "fill_"):
            _refuse("its host code reads a value" if "scalar" in name else f"torch runs `{name}`")
        plan.add(copy=plan.encode(args[1]), into=plan.encode(args[0]))
        return args[0]

    def _assemble(self, made: Any, name: str, parts: Any, how: Any = 0, value: Any = 0) -> Any:
        """Padding and joining are copies into a larger tensor."""
        plan = self._plan
        plan.starts_as[storage_key(made)] = made, None if name == "cat" else value
        if name == "cat":
            places = made.split([part.shape[how] for part in parts], how)
        else:
            inner = made
            for back, before in enumerate(how[::2], start=1):
                inner = inner.narrow(-back, before, parts.shape[-back])
            parts, places = [parts], [inner]
        for part, place in zip(parts, places, strict=True):
            plan.add(copy=plan.encode(part), into=plan.encode(place))
        return made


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


def trace_answer(answer: str, settings: dict[str, Any]) -> None:
    """The answer's side. It builds one model, and reports a plan for each call."""
    pretend.answer_questions_about(settings["target"])
    launches = Launches(settings["tries"])
    try:
        with torch.no_grad(), pretend.AsIfOnCuda():
            with torch._C.DisableTorchFunction():
                init_inputs, uniform = wire.decode(*wire.receive(CHANNEL))
            model = _build(answer, init_inputs, settings["weight_seed"])
            weights.vary(model, uniform)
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
    plan = launches.plan = Plan(memories, weights.of(model))
    with Reads(plan), Operations(plan):
        outputs = wire.leaves(model(*inputs))
    if not all(isinstance(output, torch.Tensor) for output in outputs):
        raise TypeError("forward must return tensors")
    message = {"outputs": plan.encode(outputs), "buffers": plan.buffers, "steps": plan.steps}
    with torch._C.DisableTorchFunction():
        wire.send(CHANNEL, message | {"kernels": plan.exporter.kernels}, plan.constants)


def _refuse(what: str) -> NoReturn:
    raise OutsideKernels(f"the work must be done in Triton kernels, but {what}")
