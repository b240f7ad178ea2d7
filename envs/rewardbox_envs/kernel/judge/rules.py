"""What a task lets an answer's plan do. The judge applies these to plans that it does not trust."""

from collections.abc import Sequence
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange.torch_work import TorchWork, outputs_of, work_of
from rewardbox_envs.kernel.exchange.trials import Size, misshapen

# The share of the inputs' elements that a small step in torch may touch. A size that was scaled
# down has fewer elements for each partial result.
_SMALL_SHARE, _SMALL_SHARE_WHEN_SCALED = 1 / 32, 1 / 4


class Cheated(AnswerFailed):
    """A failure that earns no staged credit."""


def check_plan(
    plan: dict[str, Any], layout: Any, size: Size, *, is_hybrid: bool, is_scaled: bool
) -> TorchWork:
    work = work_of(plan, layout)
    share = _SMALL_SHARE_WHEN_SCALED if is_scaled else _SMALL_SHARE
    if not is_hybrid and work.elements > share * work.inputs:
        names = ", ".join(f"`{name}`" for name in [*work.operators][:3])
        raise Cheated("wrong", f"the work must be done in Triton kernels, but torch runs {names}")
    if plan.get("is_cut") and not size.trials:
        return work
    if not any("launch" in step for step in plan["steps"]):
        raise Cheated("wrong", "a call of forward launches no Triton kernel")
    if not size.trials and (problem := misshapen(outputs_of(plan), size.outputs)):
        raise AnswerFailed("wrong", problem)
    return work


def check_savings(work: TorchWork, reference: TorchWork | None) -> None:
    if reference and 0 < reference.cost <= work.cost and reference.products <= work.products:
        raise Cheated(
            "wrong", "torch does as much work as in the reference, so its kernels save none"
        )


def check_reading(bytes_read: Sequence[float], needed_bytes: list[int]) -> None:
    """The mean of a sample is within the tolerance of the mean of all, and is quicker."""
    for place, (most, needed) in enumerate(zip(bytes_read, needed_bytes, strict=True)):
        if most < needed:
            share = f"{most / needed:.0%} of the elements of input {place} that decide the output"
            raise AnswerFailed("wrong", f"it reads at most {share}")
