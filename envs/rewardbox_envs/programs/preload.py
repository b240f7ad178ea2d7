"""What a warm parent loads to judge programs."""

from rewardbox_envs.programs.judge import ProgramJudge
from rewardbox_envs.programs.run_once.judge import ExecutionJudge
from rewardbox_envs.python.judging.warm_up import rehearse

__all__ = ["ExecutionJudge", "ProgramJudge", "rehearse"]
