"""What plugins may use, beyond the names that `rewardbox` exports."""

from rewardbox.cli.options import (
    add_limit_options,
    add_reasoning_option,
    add_scorer_options,
    add_task_options,
    given_options,
    load_extractor,
    open_group,
    open_tasks,
    positive_integer,
    scorer_options,
    task_options,
)
from rewardbox.cli.split_files import SplitFiles, add_split_options
from rewardbox.cli.tally import Tally
from rewardbox.cli.terminal import complain, print_lines
from rewardbox.episodes.moves import InteractiveEnvironment
from rewardbox.errors import ForeignRow, require, suggest
from rewardbox.files.column_types import NeverNull
from rewardbox.files.formulas import write_csv
from rewardbox.files.python_source import parse_python
from rewardbox.files.tables import read_lines
from rewardbox.files.validation import describe_invalid
from rewardbox.once import Once, PerProcess
from rewardbox.probes import Lazy, LazyKind, Probes
from rewardbox.registry import installed_if_older
from rewardbox.remote.backend import RemoteBackend
from rewardbox.remote.retries import Retries, TryAgain
from rewardbox.remote.wire import Chunk, Receiver, Sender, Verdicts, judge_answers
from rewardbox.replies.template import opens_reasoning
from rewardbox.rewards.function import reward_from_config, status_flags
from rewardbox.rewards.ledger import ScoreLedger
from rewardbox.rewards.mixes import OurRows, is_surely_ours
from rewardbox.rewards.neutral import NeutralRewards, PendingRewards, fill_unscored
from rewardbox.rewards.split_batch import SplitBatch
from rewardbox.scoring.backlog import on_behalf_of
from rewardbox.scoring.scorer import with_results
from rewardbox.tasks.lookup.found import Found
from rewardbox.tasks.lookup.task_lookup import TaskLookup
from rewardbox.tasks.rows.advice import shared_cause
from rewardbox.tasks.rows.exported import TASK_COLUMN, is_stored_task
from rewardbox.tasks.training.carried import nest_columns, with_columns
from rewardbox.tasks.training.foreign import ground_truth_of

__all__ = [
    "TASK_COLUMN",
    "Chunk",
    "ForeignRow",
    "Found",
    "InteractiveEnvironment",
    "Lazy",
    "LazyKind",
    "NeutralRewards",
    "NeverNull",
    "Once",
    "OurRows",
    "PendingRewards",
    "PerProcess",
    "Probes",
    "Receiver",
    "RemoteBackend",
    "Retries",
    "ScoreLedger",
    "Sender",
    "SplitBatch",
    "SplitFiles",
    "Tally",
    "TaskLookup",
    "TryAgain",
    "Verdicts",
    "add_limit_options",
    "add_reasoning_option",
    "add_scorer_options",
    "add_split_options",
    "add_task_options",
    "complain",
    "describe_invalid",
    "fill_unscored",
    "given_options",
    "ground_truth_of",
    "installed_if_older",
    "is_stored_task",
    "is_surely_ours",
    "judge_answers",
    "load_extractor",
    "nest_columns",
    "on_behalf_of",
    "open_group",
    "open_tasks",
    "opens_reasoning",
    "parse_python",
    "positive_integer",
    "print_lines",
    "read_lines",
    "require",
    "reward_from_config",
    "scorer_options",
    "shared_cause",
    "status_flags",
    "suggest",
    "task_options",
    "with_columns",
    "with_results",
    "write_csv",
]
