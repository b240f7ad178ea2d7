"""What adapters and backends may use, beyond the names that `rewardbox` exports."""

from rewardbox.errors import ForeignRow, require
from rewardbox.files.column_types import NeverNull
from rewardbox.files.validation import describe_invalid
from rewardbox.registry import installed_if_older
from rewardbox.remote.backend import RemoteBackend
from rewardbox.remote.retries import Retries, TryAgain
from rewardbox.remote.wire import Chunk, Receiver, Sender, Verdicts, judge_answers
from rewardbox.replies.template import Template, Templates, closes_reasoning, opens_reasoning
from rewardbox.rewards.function import reward_from_config
from rewardbox.rewards.ledger import ScoreLedger
from rewardbox.rewards.metrics import hacking_flags, shares, status_flags
from rewardbox.rewards.mixes import OurRows, is_surely_ours
from rewardbox.rewards.neutral import NeutralRewards, PendingRewards, fill_unscored
from rewardbox.rewards.split_batch import SplitBatch
from rewardbox.scoring.backlog import current_client, on_behalf_of
from rewardbox.tasks.lookup.found import Found
from rewardbox.tasks.lookup.task_lookup import TaskLookup
from rewardbox.tasks.rows.exported import TASK_COLUMN, is_stored_task
from rewardbox.tasks.training.carried import nest_columns, with_columns
from rewardbox.tasks.training.foreign import ground_truth_of

__all__ = [
    "TASK_COLUMN",
    "Chunk",
    "ForeignRow",
    "Found",
    "NeutralRewards",
    "NeverNull",
    "OurRows",
    "PendingRewards",
    "Receiver",
    "RemoteBackend",
    "Retries",
    "ScoreLedger",
    "Sender",
    "SplitBatch",
    "TaskLookup",
    "Template",
    "Templates",
    "TryAgain",
    "Verdicts",
    "closes_reasoning",
    "current_client",
    "describe_invalid",
    "fill_unscored",
    "ground_truth_of",
    "hacking_flags",
    "installed_if_older",
    "is_stored_task",
    "is_surely_ours",
    "judge_answers",
    "nest_columns",
    "on_behalf_of",
    "opens_reasoning",
    "require",
    "reward_from_config",
    "shares",
    "status_flags",
    "with_columns",
]
