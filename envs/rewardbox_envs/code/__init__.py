"""Tasks whose answer is Python code."""

from rewardbox_envs.code.asserts import AssertTask
from rewardbox_envs.code.function import Call, FunctionTask
from rewardbox_envs.code.stdio import StdioCase, StdioTask
from rewardbox_envs.code.verifier import VerifierTask

__all__ = ["AssertTask", "Call", "FunctionTask", "StdioCase", "StdioTask", "VerifierTask"]
