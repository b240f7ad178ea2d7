"""Turning what a model does in torch into the steps of a plan."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NoReturn
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from rewardbox_envs.kernel.exchange import dataless_tensors, wire
from rewardbox_envs.kernel.exchange.torch_steps import TorchStep
from rewardbox_envs.kernel.tracer import fake_cuda
from rewardbox_envs.kernel.tracer.plan import Plan

_EMPTY = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_FILLED = {
    pattern.format(word): value
    for word, value in [("zeros", 0), ("ones", 1), ("full", None)]
    for pattern in ("{}", "{}_like", "new_{}")
}
_TORCHS_OWN = {"aten", "prim", "prims", "profiler"}
_COPIES = {"clone", "_to_copy"}
_READS = {torch.Tensor.numpy, torch.Tensor.tolist, torch.Tensor.__array__, torch.Tensor.__dlpack__}
_FROM_LISTS = {torch.tensor, torch.as_tensor, torch.Tensor.new_tensor}
# On a CPU these would fall apart into several operators for each step in time.
_RECURRENT = {getattr(torch, name): name for name in ("gru", "lstm", "rnn_relu", "rnn_tanh")}
_KEYS_FOR_A_GPU = ("CUDA", "CompositeExplicitAutograd")

_bodies: dict[str, Callable[..., Any]] = {}  # by the names of the operators that were registered


class ReadsData(BaseException):
    """Host code wants a value that no plan has. It is no `Exception`, so no fallback hides it."""


def keep_bodies_of_operators() -> None:
    """torch's dispatcher would run a body only with the recording switched off."""
    register = torch.library.Library.impl

    def keep(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        name = op_name if isinstance(op_name, str) else op_name.name()
        if (dispatch_key or library.dispatch_key) in _KEYS_FOR_A_GPU:
            _bodies[f"{library.ns}::{name.rpartition('::')[2]}"] = fn
        register(library, op_name, fn, dispatch_key, **options)

    torch.library.Library.impl = keep


@contextlib.contextmanager
def recording(plan: Plan) -> Iterator[None]:
    backward = torch.autograd.function.BackwardCFunction
    entries = {name: method for name, method in vars(backward).items() if name.startswith("apply")}
    watched = {name: _watching(plan)(method) for name, method in entries.items()}
    with _Functions(plan), _Operators(plan), mock.patch.multiple(backward, **watched):
        yield


@contextlib.contextmanager
def _watching(plan: Plan) -> Iterator[None]:
    """For the answer's code that torch calls back. torch sets its modes aside while it does."""
    with torch._C._EnableTorchFunction(), fake_cuda.AsIfOnCuda(), _Functions(plan):
        yield


class _Operators(TorchDispatchMode):  # type: ignore[misc]
    """What touches a live tensor is recorded, and is not run. The rest runs now."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        plan, name, kwargs = self._plan, op.overloadpacket.__name__, kwargs or {}
        if dataless_tensors.only_views(op):
            return op(*args, **kwargs)
        if op.namespace not in _TORCHS_OWN:  # such as a `triton_op`, whose body is more to record
            if op.name() not in _bodies:
                raise NotImplementedError(f"the operator `{op.name()}` has no Python body for CUDA")
            with self, _watching(plan):
                return _bodies[op.name()](*args, **kwargs)
        if name in _EMPTY or name in _FILLED:
            made = op(*args, **kwargs)
            value = args[-1] if "full" in name else _FILLED.get(name)
            plan.starts_as[wire.storage_key(made)] = made.detach(), value
            return made
        tensors = wire.tensors_in([args, kwargs])
        if not any(map(plan.is_live, tensors)):
            if op._schema.is_mutable:
                for tensor in tensors:
                    plan.starts_as.pop(wire.storage_key(tensor), None)
            made = op(*args, **kwargs)
            if not all(map(fake_cuda.is_on_host, tensors)):
                plan.on_weights.append(TorchStep(tensors, wire.tensors_in(made), 0, name).traffic)
            return made
        if name in ("zero_", "fill_") and len(tensors) == 1:
            plan.add(fill=args[0], value=args[1] if name == "fill_" else 0)
            return args[0]
        if name in ("copy_", "fill_"):
            plan.add(copy=args[1], into=args[0])
            return args[0]
        if torch.Tag.data_dependent_output in op.tags:
            if all(map(plan.may_read, tensors)):
                return op(*args, **kwargs)
            _refuse("reads a value, as `.item()` and `if` do. Pass the tensor to a kernel")
        is_known = all(map(plan.is_known, tensors)) and not op._schema.is_mutable
        if is_known and torch.Tag.dynamic_output_shape in op.tags:
            is_known = all(map(plan.may_read, tensors))
        made = op(*args, **kwargs) if is_known else self._blank_result(op, args, kwargs)
        if name in _COPIES:
            plan.starts_as[wire.storage_key(made)] = made, None
            plan.add(copy=args[0], into=made)
        else:
            plan.add_operator(op, args, kwargs, made)
        if is_known:
            plan.know(made)
        return made

    def _blank_result(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        try:
            return dataless_tensors.without_running(op, args, kwargs, self._plan.allocate)
        except (NotImplementedError, RuntimeError):
            if torch.Tag.dynamic_output_shape in op.tags:
                name = op.overloadpacket.__name__
                _refuse(f"has torch run `{name}`, whose shape depends on the values")
            raise


class _Functions(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _READS and not self._plan.may_read(args[0]):
            _refuse("reads a tensor, as for NumPy")
        if function in _FROM_LISTS:  # these read their items without an operator
            items = wire.tensors_in([each for each in args if isinstance(each, list | tuple)])
            if not all(map(self._plan.may_read, items)):
                _refuse("reads a value, by making a tensor from a list. Use `torch.stack`")
        if function in _RECURRENT and isinstance(args[-1], bool) and isinstance(args[3], bool):
            return self._recur(getattr(torch.ops.aten, _RECURRENT[function]).input, args)
        return function(*args, **kwargs or {})

    def _recur(self, op: Any, args: Any) -> Any:
        """One step in time shows the shapes."""
        given, axis, allocate = args[0], int(args[-1]), self._plan.allocate
        first, *states = dataless_tensors.without_running(
            op, [given.narrow(axis, 0, 1), *args[1:]], {}, allocate
        )
        made = first.new_empty(*given.shape[:2], first.shape[2]), *states
        self._plan.add_operator(op, args, {}, made)
        return made


def _refuse(what: str) -> NoReturn:
    raise ReadsData(f"the work must be done on the device, but its host code {what}")
