"""The judges of code tasks. All of this runs in the sandbox, and keeps to the standard library."""

from rewardbox_envs.code.judges.executable import ExecutableJudge
from rewardbox_envs.code.judges.execution import ExecutionJudge
from rewardbox_envs.code.judges.function import FunctionJudge
from rewardbox_envs.code.judges.oracle import OracleJudge, ReferenceRunner
from rewardbox_envs.code.judges.rehearsal import rehearse
from rewardbox_envs.code.judges.stdio import StdioJudge
from rewardbox_envs.code.judges.suite import SuiteJudge
from rewardbox_envs.code.judges.verifier import VerifierJudge

__all__ = [
    "ExecutableJudge",
    "ExecutionJudge",
    "FunctionJudge",
    "OracleJudge",
    "ReferenceRunner",
    "StdioJudge",
    "SuiteJudge",
    "VerifierJudge",
    "rehearse",
]
