"""`rewardbox export`: tasks as a dataset, in the form that a trainer reads."""

import argparse
from typing import Any

from rewardbox import registry
from rewardbox.cli.options import add_task_options, open_tasks
from rewardbox.cli.split_files import SplitFiles, add_split_options
from rewardbox.tasks.foreign import kept_row
from rewardbox.tasks.prompts import for_prompts
from rewardbox.tasks.task_set import split_mix
from rewardbox.tasks.twins import digest_of_tests


def add_command(commands: Any) -> None:
    parser = commands.add_parser("export", help="write tasks as a dataset for a trainer")
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("tasks", metavar="TASKS", help="a built-in task, a task folder or a dataset")
    add("--for", dest="trainer", required=True, choices=registry.names("exporters"))
    add_split_options(parser, "distinct tasks")
    add_task_options(parser)


def run(arguments: argparse.Namespace) -> int:
    files = SplitFiles(arguments, arguments.tasks)
    to_row = registry.load("exporters", arguments.trainer)
    tasks = open_tasks(arguments)
    ours, others = split_mix(tasks)
    is_chat = True
    for number, (task_id, env) in enumerate(for_prompts(ours.items())):
        row = to_row(number, task_id, env)
        is_chat = not isinstance(row.get("prompt"), str)
        files.add([env.prompt], row, tie=digest_of_tests(env))
    has_own_form = arguments.trainer in registry.names("kept_rows")
    to_kept_row = registry.load("kept_rows", arguments.trainer) if has_own_form else dict
    for task_id in others:
        row = kept_row(task_id, tasks.row(task_id), is_chat)
        files.add([str(row["prompt"])], to_kept_row(row))
    files.write()
    return 0
