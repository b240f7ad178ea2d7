"""What one call of a model would do."""

from collections.abc import Collection
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from rewardbox_envs.kernel.exchange import dataless_tensors, wire
from rewardbox_envs.kernel.exchange.kernels import Exporter
from rewardbox_envs.kernel.tracer.preparations import Preparations, Step

MAX_STEPS = 20_000
MOST_FOLLOWED = 1000  # of an answer's steps at a size that is not run


class LongEnough(BaseException):
    """Ends a call of which only the start is wanted."""


class Plan:
    """Buffers, and steps on them. A buffer is live once its content may depend on an input.

    A buffer is its kind, its bytes, and its place among the inputs or the constants. A step is a
    `fill`, a `copy`, an `operator` of torch's or a `launch`. A dataless plan keeps no constants.
    """

    def __init__(
        self,
        inputs: list[wire.Memory],
        parameters: list[Any],
        *,
        is_dataless: bool = False,
        cut_at: int | None = None,
        told: Collection[int] = (),
        preparations: Preparations | None = None,
    ) -> None:
        """`told` are the places of the inputs whose values are real, and may be read."""
        self._cut_at, self._preparations = cut_at, preparations or Preparations()
        self._buffers = [["input", len(memory), number] for number, memory in enumerate(inputs)]
        self._steps: list[Step] = []
        self._exporter, self._is_dataless = Exporter(), is_dataless
        self.constants: list[wire.Memory] = []
        self.on_weights: list[float] = []  # the traffic of each operator that needs no input
        self.starts_as: dict[int, tuple[Any, Any]] = {}  # a new tensor, and its one value if any
        self._live = {wire.storage_key(memory): (n, memory) for n, memory in enumerate(inputs)}
        self._parameters = wire.storages_in(parameters)
        self._told = wire.storages_in([inputs[place] for place in told])
        self._worked_out = set[int]()  # from those alone, by torch
        self._from_inputs, self._prepared = {*self._live}, set[int]()
        self._reads_values = False

    def is_live(self, value: object) -> bool:
        key = wire.storage_key(value) if isinstance(value, torch.Tensor) else 0
        return (key in self._live or self._preparations.touch(key)) and key not in self._parameters

    def is_known(self, tensor: Any) -> bool:
        key = wire.storage_key(tensor)
        return key in self._told or key in self._worked_out or not self.is_live(tensor)

    def may_read(self, tensor: Any) -> bool:
        """Whether the host may have its values. The plan notes if it depends on an input's."""
        self._reads_values |= self.is_live(tensor)
        return self.is_known(tensor)

    def know(self, made: Any) -> None:
        self._worked_out |= wire.storages_in(made)

    def allocate(self, size: int) -> wire.Memory:
        return blank_memory(size, is_dataless=self._is_dataless)

    def add(self, **step: Any) -> None:
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            self._append(step)
            storages = wire.storages_in(step) - self._parameters
            self._worked_out -= wire.storages_in(
                [*map(step.get, ("launch", "fill", "into", "made"))]
            )
        if storages & self._from_inputs:
            self._from_inputs |= storages
        else:
            self._preparations.add(step, storages)

    def add_operator(self, op: Any, args: Any, kwargs: dict[str, Any], made: Any) -> None:
        options = {name: value for name, value in kwargs.items() if name != "device"}
        given = wire.storages_in([args, kwargs])
        for tensor in wire.tensors_in(made):
            if wire.storage_key(tensor) not in given:
                self.starts_as.setdefault(wire.storage_key(tensor), (tensor, None))
        self.add(operator=str(op), given=[list(args), options], made=wire.leaves(made))

    def finished(self, outputs: Any) -> dict[str, Any]:
        """The plan as JSON, for a call that returned this."""
        tensors = wire.leaves(outputs)
        if not all(isinstance(output, torch.Tensor) for output in tensors):
            raise TypeError("forward must return tensors")
        parts = {"outputs": self._encode(tensors), "buffers": self._buffers, "steps": self._steps}
        parts["on_weights"] = [len(self.on_weights), sum(self.on_weights)]
        return parts | {"kernels": self._exporter.kernels, "reads_values": self._reads_values}

    def _append(self, step: Step) -> None:
        encoded = {name: self._encode(value) for name, value in step.items()}
        if len(self._steps) == self._cut_at:
            raise LongEnough
        if len(self._steps) >= MAX_STEPS:
            raise RuntimeError(f"one call may make at most {MAX_STEPS:,} launches and copies")
        self._steps.append(encoded)

    def _encode(self, value: object) -> Any:
        return wire.encode(value, self._number_of, self._exporter.describe)

    def _number_of(self, tensor: Any) -> int:
        key = wire.storage_key(tensor)
        if key not in self._live and key not in self._prepared:
            steps, storages = self._preparations.behind(key, self._parameters)
            self._prepared |= storages
            for step in steps:
                self._append(step)
        if key not in self._live:
            self._add_buffer(key, tensor)
        return self._live[key][0]

    def _add_buffer(self, key: int, tensor: Any) -> None:
        self._live[key] = len(self._buffers), tensor
        size = tensor.untyped_storage().nbytes()
        if key in self.starts_as:
            self._buffers.append(["empty", size, 0])
            whole, value = self.starts_as[key]
            if value is not None:
                self.add(fill=whole, value=value)
        else:
            self._buffers.append(["constant", size, len(self.constants)])
            if not self._is_dataless:
                self.constants.append(wire.memory_of(tensor).clone())


def blank_memory(size: int, *, is_dataless: bool) -> wire.Memory:
    return dataless_tensors.memory(size) if is_dataless else torch.empty(size, dtype=torch.uint8)


def blank_inputs(sizes: list[int], told: dict[str, str], *, is_dataless: bool) -> Any:
    """The inputs' memories. Only those that are told, by their places, hold data."""
    memories = [blank_memory(size, is_dataless=is_dataless) for size in sizes]
    for place, content in told.items():
        if content:
            memories[int(place)] = torch.frombuffer(bytearray.fromhex(content), dtype=torch.uint8)
    return memories
