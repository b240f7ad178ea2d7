"""Refusing floats that are too coarse for a task, even where its outputs would hide them."""

import torch

from rewardbox.sandbox.judging import AnswerFailed

TF32 = "TF32"

_NARROW = torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2
_STEPS = {str(dtype): torch.finfo(dtype).eps for dtype in _NARROW}
_STEPS[TF32] = torch.finfo(torch.float16).eps


def coarse_types(tolerance: float, used: set[str], allows_tf32: bool) -> tuple[str, ...]:
    """The floats that round by more than the tolerance, unless the reference uses them too."""
    allowed = used | {TF32} if allows_tf32 else used
    return tuple(name for name, step in _STEPS.items() if step > tolerance and name not in allowed)


def check(types: set[str], coarse: tuple[str, ...], deed: str, line: int = 0) -> None:
    """`deed` is the start of a sentence that goes on with a type."""
    if found := types.intersection(coarse):
        place = f" (line {line})" if line else ""
        problem = f"{deed} {min(found)}, which is too coarse for this task{place}"
        raise AnswerFailed("wrong", problem)
