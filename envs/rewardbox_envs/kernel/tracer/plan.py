"""What one call of a model would do."""

from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from rewardbox_envs.kernel.exchange import dataless_tensors, wire
from rewardbox_envs.kernel.exchange.kernels import Exporter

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
    ) -> None:
        self._cut_at = cut_at
        self._buffers = [["input", len(memory), number] for number, memory in enumerate(inputs)]
        self._steps: list[dict[str, Any]] = []
        self._exporter, self._is_dataless = Exporter(), is_dataless
        self.constants: list[wire.Memory] = []
        self.starts_as: dict[int, tuple[Any, Any]] = {}  # a new tensor, and its one value if any
        self._live = {wire.storage_key(memory): (n, memory) for n, memory in enumerate(inputs)}
        self._parameters = set(map(wire.storage_key, parameters))

    def is_live(self, value: object) -> bool:
        key = wire.storage_key(value) if isinstance(value, torch.Tensor) else None
        return key in self._live and key not in self._parameters

    def allocate(self, size: int) -> wire.Memory:
        return blank_memory(size, is_dataless=self._is_dataless)

    def encode(self, value: object) -> Any:
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            return wire.encode(value, self._number_of, self._exporter.encode)

    def add(self, **step: Any) -> None:
        if len(self._steps) == self._cut_at:
            raise LongEnough
        if len(self._steps) >= MAX_STEPS:
            raise RuntimeError(f"one call may make at most {MAX_STEPS:,} launches and copies")
        self._steps.append(step)

    def add_operator(self, op: Any, args: Any, kwargs: dict[str, Any], made: Any) -> None:
        options = {name: value for name, value in kwargs.items() if name != "device"}
        given = self.encode([list(args), options])
        for tensor in wire.tensors_in(made):
            self.starts_as.setdefault(wire.storage_key(tensor), (tensor, None))
        self.add(operator=str(op), given=given, made=self.encode(wire.leaves(made)))

    def finished(self, outputs: Any) -> dict[str, Any]:
        """The plan as JSON, for a call that returned this."""
        tensors = wire.leaves(outputs)
        if not all(isinstance(output, torch.Tensor) for output in tensors):
            raise TypeError("forward must return tensors")
        parts = {"outputs": self.encode(tensors), "buffers": self._buffers, "steps": self._steps}
        return parts | {"kernels": self._exporter.kernels}

    def _number_of(self, tensor: Any) -> int:
        if (key := wire.storage_key(tensor)) not in self._live:
            self._live[key] = len(self._buffers), tensor
            size = tensor.untyped_storage().nbytes()
            if key in self.starts_as:
                self._buffers.append(["empty", size, 0])
                whole, value = self.starts_as[key]
                if value is not None:
                    self.add(fill=self.encode(whole), value=value)
            else:
                self._buffers.append(["constant", size, len(self.constants)])
                if not self._is_dataless:
                    self.constants.append(wire.memory_of(tensor).clone())
        return self._live[key][0]


def blank_memory(size: int, *, is_dataless: bool) -> wire.Memory:
    return dataless_tensors.memory(size) if is_dataless else torch.empty(size, dtype=torch.uint8)
