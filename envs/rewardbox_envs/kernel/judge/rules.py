"""What a task lets an answer's plan do. The judge applies these to plans that it does not trust."""

from typing import Any

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange.torch_work import TorchWork, work_of
from rewardbox_envs.kernel.exchange.trials import Size

# The share of the inputs' elements that a small step in torch may touch. A size that was scaled
# down has fewer elements for each partial result.
_SMALL_SHARE, _SMALL_SHARE_WHEN_SCALED = 1 / 32, 1 / 4


class Cheated(AnswerFailed):
    """A failure that earns no staged credit."""


def check_plan(
    plan: dict[str, Any], layout: Any, size: Size, *, is_hybrid: bool, is_scaled: bool
) -> TorchWork:
    work, reference = work_of(plan, layout), size.work
    share = _SMALL_SHARE_WHEN_SCALED if is_scaled else _SMALL_SHARE
    if not is_hybrid and work.elements > share * work.inputs:
        names = ", ".join(f"`{name}`" for name in [*work.operators][:3])
        raise Cheated("wrong", f"the work must be done in Triton kernels, but torch runs {names}")
    if plan.get("is_cut") and not size.trials:
        return work
    if not any("launch" in step for step in plan["steps"]):
        raise Cheated("wrong", "a call of forward launches no Triton kernel")
    if reference and 0 < reference.cost <= work.cost and reference.products <= work.products:
        raise Cheated(
            "wrong", "torch does as much work as in the reference, so its kernels save none"
        )
    return work
