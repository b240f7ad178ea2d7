"""What plugins may use, beyond the names that `rewardbox` exports."""

from rewardbox.adapting import (
    as_number,
    labelled_task,
    record_episode,
    record_result,
    reply_to,
    start_episode,
    status_flags,
)
from rewardbox.cli.options import (
    add_limit_options,
    add_scorer_options,
    add_task_options,
    given_options,
    load_extractor,
    open_group,
    open_tasks,
    positive_integer,
    task_options,
)
from rewardbox.cli.tally import Tally
from rewardbox.cli.terminal import print_lines
from rewardbox.errors import require
from rewardbox.remote import RemoteBackend, Retries, TryAgain
from rewardbox.tables import read_lines
from rewardbox.wire import Receiver, Sender, Verdicts, Work, judge_answers, read_result

__all__ = [
    "Receiver",
    "RemoteBackend",
    "Retries",
    "Sender",
    "Tally",
    "TryAgain",
    "Verdicts",
    "Work",
    "add_limit_options",
    "add_scorer_options",
    "add_task_options",
    "as_number",
    "given_options",
    "judge_answers",
    "labelled_task",
    "load_extractor",
    "open_group",
    "open_tasks",
    "positive_integer",
    "print_lines",
    "read_lines",
    "read_result",
    "record_episode",
    "record_result",
    "reply_to",
    "require",
    "start_episode",
    "status_flags",
    "task_options",
]
