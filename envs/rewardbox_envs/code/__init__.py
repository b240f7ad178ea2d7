"""Tasks whose answer is Python code."""

from rewardbox_envs.code.asserts import AssertTask
from rewardbox_envs.code.function import Call, FunctionTask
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
    "StdioCase",
    "StdioTask",
    "VerifierTask",
]
