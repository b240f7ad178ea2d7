"""What a subcommand may use. Register it under the entry points `rewardbox.commands`."""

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
from rewardbox.files.formulas import write_csv
from rewardbox.files.tables import read_lines
from rewardbox.scoring.scorer import with_results
from rewardbox.tasks.rows.advice import shared_cause

__all__ = [
    "SplitFiles",
    "Tally",
    "add_limit_options",
    "add_reasoning_option",
    "add_scorer_options",
    "add_split_options",
    "add_task_options",
    "complain",
    "given_options",
    "load_extractor",
    "open_group",
    "open_tasks",
    "positive_integer",
    "print_lines",
    "read_lines",
    "scorer_options",
    "shared_cause",
    "task_options",
    "with_results",
    "write_csv",
]
