"""DeepGym's names, over rewardbox. See docs/deepgym.md."""

from deepgym.core import AsyncDeepGym, DeepGym
from deepgym.exceptions import DeepGymError
from deepgym.gym import AsyncDeepGymEnv, DeepGymEnv
from deepgym.integrations.reward import AsyncRewardFunction, RewardFunction
from deepgym.models import (
    Action,
    BatchResult,
    CaseResult,
    Environment,
    EvalResult,
    MultiTurnEnvironment,
    Observation,
    RunResult,
    Trajectory,
)
from deepgym.registry import list_environments, load_environment, load_suite

__all__ = [
    "Action",
    "AsyncDeepGym",
    "AsyncDeepGymEnv",
    "AsyncRewardFunction",
    "BatchResult",
    "CaseResult",
    "DeepGym",
    "DeepGymEnv",
    "DeepGymError",
    "Environment",
    "EvalResult",
    "MultiTurnEnvironment",
    "Observation",
    "RewardFunction",
    "RunResult",
    "Trajectory",
    "list_environments",
    "load_environment",
    "load_suite",
]
