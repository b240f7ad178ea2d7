"""Refusing floats that are too coarse for a task, even where its outputs would hide them."""

from typing import Any, NoReturn

import torch

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.judges.simulator import blocks
from rewardbox_envs.kernel.judges.simulator.numbers import NARROW_FLOATS
from rewardbox_envs.kernel.judges.simulator.simulation import Simulation
from rewardbox_envs.kernel.judges.work import tensors_in

_TF32 = "TF32"
_STEPS = {str(dtype): torch.finfo(dtype).eps for dtype in NARROW_FLOATS.values()}
_STEPS[_TF32] = torch.finfo(torch.float16).eps


def coarse_types(tolerance: float, used: set[str], allows_tf32: bool) -> list[str]:
    """The floats that round by more than the tolerance, unless the reference uses them too."""
    allowed = used | {_TF32} if allows_tf32 else used
    return [name for name, step in _STEPS.items() if step > tolerance and name not in allowed]


def types_in(encoded: Any) -> set[str]:
    return {dtype for _, dtype, *_ in tensors_in(encoded)}


def check_plan(plan: dict[str, Any], refused: list[str]) -> None:
    if found := types_in(plan["steps"]).intersection(refused):
        _refuse(f"it keeps a tensor as {min(found)}")


def check_kernel(simulation: Simulation, refused: list[str]) -> None:
    for operation in simulation.module.operations:
        types = {str(NARROW_FLOATS.get(made.element)) for made in operation.made}
        if blocks.uses_tf32(operation):
            types.add(_TF32)
        if found := types.intersection(refused):
            _refuse(f"the kernel `{simulation.name}` rounds to {min(found)}", operation.line)


def _refuse(what: str, line: int = 0) -> NoReturn:
    place = f" (line {line})" if line else ""
    raise AnswerFailed("wrong", f"{what}, which is too coarse for this task{place}")
