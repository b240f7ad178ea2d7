"""Fast, trustworthy rewards for training language models with reinforcement learning."""

from typing import Any

from rewardbox import registry
from rewardbox.environment import Environment
from rewardbox.episodes.episode import Episode, MultiTurnRunner
from rewardbox.episodes.moves import Action, Observation, Trajectory
from rewardbox.errors import (
    AccessDenied,
    EpisodeOver,
    InvalidTask,
    IsolationUnavailable,
    MachineUnfit,
    RewardboxError,
    SandboxError,
    TooManyUnscored,
)
from rewardbox.logs import log_level, setup_logging
from rewardbox.records import BatchResult, CaseResult, Cheat, Completion, Result, Status
from rewardbox.replies.answers import extract_answer
from rewardbox.rewards.advantages import group_advantages
from rewardbox.rewards.function import AsyncRewardFunction, RewardFunction
from rewardbox.scoring.scorer import AsyncScorer, Scorer
from rewardbox.tasks.lookup.task_lookup import TaskSpec
from rewardbox.tasks.rows.formats import RowFormat
from rewardbox.tasks.rows.reading import environment_from_row
from rewardbox.tasks.sources.built_in import list_environments
from rewardbox.tasks.sources.group import EnvGroup
from rewardbox.tasks.sources.loading import load_environment, load_tasks
from rewardbox.tasks.sources.task_set import TaskSet

__all__ = [
    "AccessDenied",
    "Action",
    "AsyncRewardFunction",
    "AsyncScorer",
    "BatchResult",
    "CaseResult",
    "Cheat",
    "Completion",
    "EnvGroup",
    "Environment",
    "Episode",
    "EpisodeOver",
    "InvalidTask",
    "IsolationUnavailable",
    "MachineUnfit",
    "MultiTurnEnvironment",
    "MultiTurnRunner",
    "Observation",
    "Result",
    "RewardFunction",
    "RewardboxError",
    "RowFormat",
    "SandboxError",
    "Scorer",
    "Status",
    "TaskSet",
    "TaskSpec",
    "TooManyUnscored",
    "Trajectory",
    "environment_from_row",
    "extract_answer",
    "group_advantages",
    "list_environments",
    "load_environment",
    "load_tasks",
    "log_level",
    "setup_logging",
]


def __getattr__(name: str) -> Any:
    # A task kind, which core can reach only through the registry.
    if name == "MultiTurnEnvironment":
        return registry.load("kinds", "multi_turn")
    raise AttributeError(f"module 'rewardbox' has no attribute {name!r}")
