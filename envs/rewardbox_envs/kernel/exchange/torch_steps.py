"""What torch's own steps in a plan would cost a GPU. Only the judge's children may ask.

Counting runs torch's code on shapes that an answer chose, which could crash the process.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only
from torch.utils.flop_counter import flop_registry

from rewardbox_envs.kernel.exchange import dataless_tensors, wire
from rewardbox_envs.kernel.targets import LAUNCH_SECONDS, Target

# torch's counter would follow these through every step in time.
_RECURRENT = ("gru", "lstm", "rnn_relu", "rnn_tanh")
_SHARE_OF_THE_PEAK = 0.6  # that torch's libraries reach in their products
_SLOWNESS_OF_TURNING = 2  # of a copy that changes which axis is contiguous
_MOST_CLAIMED = 1 << 60


class TorchStep(NamedTuple):
    """An operator, a copy or a fill, on tensors that hold no data."""

    read: list[Any]
    written: list[Any]
    products: int = 0
    name: str = "copy"

    @property
    def traffic(self) -> float:
        """The bytes that it moves, as torch does it on a GPU."""
        read, written = (sum(map(bytes_of, side)) for side in (self.read, self.written))
        if self.name == "convolution":  # it changes both layouts, and adds the bias in a pass
            return 3 * read + 4 * written
        if "norm" in self.name:
            return 2 * read + written
        strides = (
            [s for n, s in zip(t.shape, t.stride(), strict=True) if n > 1]
            for t in self.read + self.written
        )
        fastest_axes = {each.index(1) for each in strides if 1 in each}
        is_turning = self.name in ("copy", "clone") and len(fastest_axes) > 1
        return (read + written) * (_SLOWNESS_OF_TURNING if is_turning else 1)

    def seconds_on(self, target: Target, *, allows_tf32: bool) -> float:
        width = min((tensor.itemsize for tensor in self.read if tensor.dim() > 1), default=4)
        rate = _SHARE_OF_THE_PEAK * target.products_a_cycle(width, is_tf32=allows_tf32)
        multiplying = self.products / rate / target.cycles_a_second
        return LAUNCH_SECONDS + math.hypot(target.seconds_to_move(self.traffic), multiplying)


def seconds_of(plan: dict[str, Any], target: Target, *, allows_tf32: bool) -> float:
    """With what every call does to the weights alone, which is no step."""
    count, traffic = (min(max(0, number), _MOST_CLAIMED) for number in plan["on_weights"])
    steps = sum(step.seconds_on(target, allows_tf32=allows_tf32) for step in steps_in(plan))
    return float(steps + count * LAUNCH_SECONDS + target.seconds_to_move(traffic))


def steps_in(plan: dict[str, Any]) -> Iterator[TorchStep]:
    buffers = [dataless_tensors.memory(size) for _, size, _ in plan["buffers"]]
    for step in plan["steps"]:
        if "operator" in step:
            (args, kwargs), made = wire.decode([step["given"], step["made"]], buffers)
            _, name, overload = step["operator"].split(".")
            op = getattr(getattr(torch.ops.aten, name), overload)
            read, written = wire.tensors_in([args, kwargs]), wire.tensors_in(made)
            yield TorchStep(read, written, products_of(op, args, kwargs, written), name)
        elif "launch" not in step:
            parts = [step.get("copy"), [step.get("into"), step.get("fill")]]
            read, written = map(wire.tensors_in, wire.decode(parts, buffers))
            yield TorchStep(read, written)


def products_in(plan: dict[str, Any]) -> int:
    return sum(step.products for step in steps_in(plan))


def bytes_of(tensor: Any) -> int:
    """Without the repeats of an expanded axis."""
    sizes = (size for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if stride)
    return int(min(math.prod(sizes) * tensor.itemsize, tensor.untyped_storage().nbytes()))


def products_of(op: Any, args: Any, kwargs: dict[str, Any], made: list[Any]) -> int:
    """The multiplications in an operator's convolutions and products of matrices."""
    matrices = sorted(t.numel() for t in wire.tensors_in([args, kwargs]) if t.dim() > 1)
    if len(matrices) < 2 or not made or op.namespace != "aten":
        return 0
    name = op.overloadpacket.__name__.removesuffix("_")
    packet = getattr(torch.ops.aten, name, op.overloadpacket)
    if formula := flop_registry.get(packet):
        return int(formula(*args, **kwargs, out_val=made[0] if len(made) == 1 else made)) // 2
    if name in _RECURRENT:
        return int(math.prod(args[0].shape[:2]) * sum(weight.numel() for weight in args[2]))
    tags = {tag for overload in packet.overloads() for tag in getattr(packet, overload).tags}
    if tags & {torch.Tag.pointwise, torch.Tag.core}:  # the counter knows those that multiply
        return 0
    if op in decomposition_table:
        with torch._C.DisableTorchFunction():
            twins, options = tree_map_only(
                torch.Tensor, dataless_tensors.on_no_device, (args, kwargs)
            )
            with _Counting() as counting:
                decomposition_table[op](*twins, **options)
        return int(counting.products)
    # By the Loomis-Whitney inequality, no product of these operands with this result takes more.
    return math.isqrt(matrices[-1] * matrices[-2] * made[0].numel())


class _Counting(TorchDispatchMode):  # type: ignore[misc]
    products = 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        made = op(*args, **kwargs or {})
        self.products += products_of(op, args, kwargs or {}, wire.tensors_in(made))
        return made
