"""What a warm parent loads to judge programs."""

from rewardbox_envs.programs.executable import ExecutableJudge
from rewardbox_envs.programs.judge import StdioJudge
from rewardbox_envs.programs.run_once.judge import ExecutionJudge

__all__ = ["ExecutableJudge", "ExecutionJudge", "StdioJudge"]
