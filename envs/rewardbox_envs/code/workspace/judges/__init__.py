"""What runs a workspace's actions and verifiers. It is all in the sandbox."""

from rewardbox_envs.code.workspace.judges.action import ActionJudge
from rewardbox_envs.code.workspace.judges.check import CheckJudge

__all__ = ["ActionJudge", "CheckJudge"]
