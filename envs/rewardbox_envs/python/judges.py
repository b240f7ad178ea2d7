"""The judges of code tasks. All of this runs in the sandbox, and keeps to the standard library."""

from rewardbox_envs.python.asserts.judge import SuiteJudge
from rewardbox_envs.python.function.judge import FunctionJudge
from rewardbox_envs.python.oracle.judge import OracleJudge, ReferenceRunner
from rewardbox_envs.python.verifier.judge import VerifierJudge
from rewardbox_envs.python.warm_up import rehearse

__all__ = [
    "FunctionJudge",
    "OracleJudge",
    "ReferenceRunner",
    "SuiteJudge",
    "VerifierJudge",
    "rehearse",
]
