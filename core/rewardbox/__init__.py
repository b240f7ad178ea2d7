"""Fast, trustworthy rewards for training language models with reinforcement learning."""

from rewardbox.advantages import group_advantages
from rewardbox.environment import Environment
from rewardbox.errors import (
    InvalidTask,
    IsolationUnavailable,
    RewardboxError,
    SandboxError,
    TooManyUnscored,
)
from rewardbox.extraction import extract_answer
from rewardbox.group import EnvGroup
from rewardbox.records import BatchResult, CaseResult, Completion, Result, Status
from rewardbox.reward import AsyncRewardFunction, RewardFunction
from rewardbox.rows import RowFormat, environment_from_row
from rewardbox.scorer import AsyncScorer, Scorer
from rewardbox.task_set import TaskSet
from rewardbox.task_source import TaskSpec
from rewardbox.tasks import list_environments, load_environment, load_tasks

__all__ = [
    "AsyncRewardFunction",
    "AsyncScorer",
    "BatchResult",
    "CaseResult",
    "Completion",
    "EnvGroup",
    "Environment",
    "InvalidTask",
    "IsolationUnavailable",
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
    "environment_from_row",
    "extract_answer",
    "group_advantages",
    "list_environments",
    "load_environment",
    "load_tasks",
]
