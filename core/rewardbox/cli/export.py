"""`rewardbox export`: tasks as a dataset, in the form that a trainer reads."""

import argparse
from typing import Any

from rewardbox import registry
from rewardbox.cli.options import add_task_options, open_tasks
from rewardbox.cli.split_files import SplitFiles, add_split_options
from rewardbox.tasks.prompts import for_prompts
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
    tasks = for_prompts(open_tasks(arguments).valid().items())
    for number, (task_id, env) in enumerate(tasks):
        files.add([env.prompt], to_row(number, task_id, env), tie=digest_of_tests(env))
    files.write()
    return 0
