"""The module that a parent loads to judge kernels without a GPU."""

from rewardbox_envs.kernel.judges.judge import KernelJudge
from rewardbox_envs.kernel.judges.warm_up import warm_up

__all__ = ["KernelJudge"]

warm_up(stops_at_ptx=True)
