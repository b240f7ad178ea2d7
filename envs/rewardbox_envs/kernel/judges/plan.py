"""What one call of an answer would do."""

from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from rewardbox_envs.kernel.judges import wire
from rewardbox_envs.kernel.judges.kernels import Exporter

MAX_STEPS = 2000


class Plan:
    """Buffers, and steps on them. A buffer is live once its content may depend on an input."""

    def __init__(self, inputs: list[wire.Memory], parameters: list[Any]) -> None:
        self.buffers: list[list[Any]] = [["input", number] for number in range(len(inputs))]
        self.steps: list[dict[str, Any]] = []
        self.constants: list[wire.Memory] = []
        self.exporter = Exporter()
        self.starts_as: dict[int, tuple[Any, Any]] = {}  # a new tensor, and its one value if any
        self._live = {storage_key(memory): (number, memory) for number, memory in enumerate(inputs)}
        self._parameters = set(map(storage_key, parameters))

    def is_live(self, value: object) -> bool:
        key = storage_key(value) if isinstance(value, torch.Tensor) else None
        return key in self._live and key not in self._parameters

    def encode(self, value: object) -> Any:
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            return wire.encode(value, self._number_of, self.exporter.encode)

    def add(self, **step: Any) -> None:
        if len(self.steps) >= MAX_STEPS:
            raise RuntimeError(f"one call may make at most {MAX_STEPS:,} launches and copies")
        self.steps.append(step)

    def _number_of(self, tensor: Any) -> int:
        if (key := storage_key(tensor)) not in self._live:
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


def storage_key(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)
