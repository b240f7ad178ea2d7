"""Carrying out a plan, in a process that runs none of the answer's Python but its kernels."""

from collections.abc import Callable
from typing import Any

import torch

from rewardbox_envs.kernel.judges import wire
from rewardbox_envs.kernel.judges.kernels import Importer

# As a float of any width this is NaN, so reading what was never written shows.
_POISON = 0xFF
_GUARD_BYTES = 16 << 10
_MAX_GRID = (2**31 - 1, 65_535, 65_535)

Launcher = Callable[[Any, tuple[int, ...], dict[str, Any]], object]


class Replay:
    """One plan's buffers on a device, and its steps ready to run.

    Attributes:
        launches: For each launch, its variants: a kernel, a grid and arguments.
        chosen: The variant of each launch that `run` takes.
    """

    def __init__(
        self, plan: dict[str, Any], constants: list[Any], inputs: list[Any], device: str
    ) -> None:
        self._starts, self._constants = plan["buffers"], [c.to(device) for c in constants]
        self._guarded, self._buffers = [], []
        for kind, number in self._starts:
            size = number if kind == "empty" else len(self._start(kind, number, inputs))
            padded = 2 * _GUARD_BYTES + -(-size // 16) * 16
            self._guarded.append(torch.full([padded], _POISON, dtype=torch.uint8, device=device))
            self._buffers.append(self._guarded[-1][_GUARD_BYTES : _GUARD_BYTES + size])
        self._importer = Importer(plan["kernels"])
        self._steps = [self._read_step(step) for step in plan["steps"]]
        self._outputs = self._decode(plan["outputs"])
        self.launches = [step["launch"] for step in self._steps if "launch" in step]
        self.chosen = [0] * len(self.launches)

    def reset(self, inputs: list[Any]) -> None:
        """Put these inputs in the same places, and forget whatever an earlier run left."""
        for buffer, (kind, number) in zip(self._buffers, self._starts, strict=True):
            if kind == "empty":
                buffer.fill_(_POISON)
            else:
                buffer.copy_(self._start(kind, number, inputs))

    def run(self, launch: Launcher) -> None:
        chosen = iter(self.chosen)
        for step in self._steps:
            if "fill" in step:
                step["fill"].fill_(step["value"])
            elif "copy" in step:
                step["into"].copy_(step["copy"])
            else:
                launch(*step["launch"][next(chosen)])

    def outputs(self) -> list[Any]:
        return [output.clone(memory_format=torch.contiguous_format) for output in self._outputs]

    def wrote_out_of_bounds(self) -> bool:
        return any(
            bool((guard != _POISON).any())
            for guarded, buffer in zip(self._guarded, self._buffers, strict=True)
            for guard in (guarded[:_GUARD_BYTES], guarded[_GUARD_BYTES + len(buffer) :])
        )

    def changed_an_input(self, inputs: list[Any]) -> bool:
        pairs = zip(self._buffers, self._starts, strict=True)
        return any(
            kind == "input" and not torch.equal(buffer, inputs[number].to(buffer.device))
            for buffer, (kind, number) in pairs
        )

    def _start(self, kind: str, number: int, inputs: list[Any]) -> Any:
        return (inputs if kind == "input" else self._constants)[number]

    def _decode(self, data: Any) -> Any:
        return wire.decode(data, self._buffers, self._importer.decode)

    def _read_step(self, step: dict[str, Any]) -> dict[str, Any]:
        if "launch" not in step:
            return {name: self._decode(value) for name, value in step.items()}
        variants = [
            (self._decode(v["kernel"]), _grid(v["grid"]), self._decode(v["with"]))
            for v in step["launch"]
        ]
        return {"launch": variants}


def _grid(sizes: list[int]) -> tuple[int, ...]:
    fits = all(0 <= size <= most for size, most in zip(sizes, _MAX_GRID, strict=False))
    if not (0 < len(sizes) <= 3 and fits):
        raise ValueError(f"a GPU cannot launch the grid {sizes}")
    return tuple(sizes)
