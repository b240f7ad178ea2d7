"""How near to a reference's output an answer's must be."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from rewardbox_envs.kernel.exchange import torch_steps, wire
from rewardbox_envs.kernel.exchange.trials import Expected, sample_of

USUAL = {torch.float64: 1e-8, torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 2e-2}
USUAL |= dict.fromkeys([torch.float8_e4m3fn, torch.float8_e5m2], 1e-2)

_TF32 = 1e-2
_ROUNDING_ALLOWANCE = 4
_MOST_OUTLIERS = 0.2  # as a share of the elements
_SHARE_ON_THE_NEXT_FLOAT8 = 0.01


def expected(output: Any, exact: Any, tolerance: float, after_tf32: Any = None) -> Expected:
    """`after_tf32` says which elements a product in TF32 may touch.

    The limit is scaled to the output, so that zeros never pass, and it is no tighter than torch
    itself manages. Where torch is far off in a few elements, as when a rounding flips, an answer
    may be so only in a few.
    """
    dtype, wide = output.dtype, torch.float64 if output.itemsize == 8 else torch.float32
    output, exact = output.to(wide), exact.to(wide)  # float32 where it does: full shapes are large
    if not (output.isfinite().all() and exact.isfinite().all()):
        raise ValueError("its output is not finite")
    if not output.numel():
        return Expected(exact, dtype)
    tolerances: Any = tolerance
    if after_tf32 is not None and after_tf32.any():
        loose = max(tolerance, _TF32)
        tolerances = loose if after_tf32.all() else torch.where(after_tf32, loose, tolerance)
    sizes, allowances = exact.abs(), (output - exact).abs_().mul_(_ROUNDING_ALLOWANCE)
    scale, slack = float(sizes.mean()), float(sample_of(allowances).median())
    delicate = int((allowances > (sizes + scale) * tolerances + slack).count_nonzero())
    outliers = min(_ROUNDING_ALLOWANCE * delicate, math.ceil(_MOST_OUTLIERS * output.numel()))
    outlier_slack = float(allowances.max())
    if dtype.itemsize == 1:  # the least error before the rounding may move a value by a whole step
        outliers += 1 + int(_SHARE_ON_THE_NEXT_FLOAT8 * output.numel())
        outlier_slack = max(outlier_slack, torch.finfo(dtype).eps * float(sizes.max()))
    return Expected(exact, dtype, tolerances, scale, slack, outliers, outlier_slack)


def touched_by_products(outputs: list[Any], call: Callable[[], list[Any]]) -> list[Any]:
    """For each output, the elements that change when every product gives rubbish.

    NaN passes through most operators, and a large number through the comparisons that stop it.
    """
    touched = [torch.zeros_like(output, dtype=torch.bool) for output in outputs]
    for rubbish in (torch.nan, 1e4):
        with _Spoiling(rubbish) as spoiling:
            try:
                changes = [*map(torch.ne, call(), outputs)]
            except (RuntimeError, IndexError, ValueError):  # a product decides an index or a shape
                changes = [*map(torch.ones_like, touched)]
        if not spoiling.has_met_a_product:
            break
        touched = [*map(torch.logical_or, touched, changes)]
    return touched


class _Spoiling(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, rubbish: float) -> None:
        super().__init__()
        self._rubbish, self.has_met_a_product = rubbish, False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        made = op(*args, **kwargs or {})
        tensors = [tensor for tensor in wire.tensors_in(made) if tensor.dtype == torch.float32]
        if torch_steps.products_of(op, args, kwargs or {}, tensors):
            self.has_met_a_product = True
            for tensor in tensors:
                tensor.fill_(self._rubbish)
        return made
