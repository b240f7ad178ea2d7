"""What runs a workspace's actions and verifiers. It is all in the sandbox."""

from rewardbox_envs.workspace.action import ActionJudge
from rewardbox_envs.workspace.check import CheckJudge

__all__ = ["ActionJudge", "CheckJudge"]
