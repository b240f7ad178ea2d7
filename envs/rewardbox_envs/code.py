"""Where users import the kinds of `python/`, `programs/` and `workspace/` from."""

from rewardbox_envs.programs.jury import Submission
from rewardbox_envs.programs.run_once.task import ProgramResult, ProgramTask
from rewardbox_envs.programs.task import StdioCase, StdioTask
from rewardbox_envs.python.asserts.task import AssertTask
from rewardbox_envs.python.function.task import Call, FunctionTask
from rewardbox_envs.python.oracle.task import OracleCase, OracleTask
from rewardbox_envs.python.verifier.task import VerifierTask
from rewardbox_envs.workspace.task import MultiTurnEnvironment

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
