"""Tasks whose answer is Python code, or a program in any language."""

from rewardbox_envs.code.asserts import AssertTask
from rewardbox_envs.code.execution import ProgramResult, ProgramTask
from rewardbox_envs.code.function import Call, FunctionTask
from rewardbox_envs.code.jury import Submission
from rewardbox_envs.code.oracle import OracleCase, OracleTask
from rewardbox_envs.code.stdio import StdioCase, StdioTask
from rewardbox_envs.code.verifier import VerifierTask
from rewardbox_envs.code.workspace.task import MultiTurnEnvironment

__all__ = [
    "AssertTask",
    "Call",
    "FunctionTask",
    "MultiTurnEnvironment",
    "OracleCase",
    "OracleTask",
    "ProgramResult",
    "ProgramTask",
    "StdioCase",
    "StdioTask",
    "Submission",
    "VerifierTask",
]
