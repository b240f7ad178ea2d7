"""`rewardbox list` and `rewardbox show`."""

import argparse
import textwrap
from typing import Any

from rewardbox import registry
from rewardbox.cli.options import (
    add_scorer_options,
    add_task_options,
    given_options,
    open_tasks,
    task_options,
)
from rewardbox.cli.terminal import print_lines, stdout
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask
from rewardbox.scoring.scorer import Scorer
from rewardbox.tasks.rows.advice import shared_cause
from rewardbox.tasks.rows.columns import id_text
from rewardbox.tasks.sources.loading import load_tasks
from rewardbox.tasks.sources.task_set import inferred_in
from rewardbox.tasks.training.prompts import warn_of_no_problem


def add_list_command(commands: Any) -> None:
    parser = commands.add_parser("list", help="list the built-in tasks, or those of a dataset")
    parser.set_defaults(run=_list)
    parser.add_argument("tasks", metavar="TASKS", nargs="?", help="a dataset, or a folder of tasks")
    add_task_options(parser)


def add_show_command(commands: Any) -> None:
    parser = commands.add_parser("show", help="show how a task was read, and try its reference")
    parser.set_defaults(run=_show)
    add = parser.add_argument
    add("tasks", metavar="TASKS", help="a built-in task, a task folder or a dataset")
    add("task_id", metavar="ID", nargs="?", help="which task of a dataset (default: the first)")
    add_task_options(parser)
    add_scorer_options(parser)


def _list(arguments: argparse.Namespace) -> int:
    if arguments.tasks:
        tasks = open_tasks(arguments)
    else:
        tasks = load_tasks(list(registry.load_all("tasks")), **task_options(arguments))
    width, broken = min(max(map(len, tasks)), 40), len(tasks.skipped)
    causes: set[str] = set()
    for task_id in tasks:
        found = tasks.find(task_id)
        if isinstance(found, Environment):
            start = textwrap.shorten(found.task[:500], max(stdout.width - width - 13, 30))
            text = f"{found.kind:<9} {start}"
        else:
            cause = shared_cause(str(found))
            text, broken = f"{'broken':<9} {cause if cause in causes else found}", broken + 1
            causes.add(cause)
        print_lines(f"{task_id:<{width}}  {text}")
    if broken:
        stdout.print(f"\n{broken:,} of {len(tasks) + len(tasks.skipped):,} rows are broken.")
    return int(broken > 0)


def _show(arguments: argparse.Namespace) -> int:
    tasks = open_tasks(arguments)
    task_id = id_text(arguments.task_id or next(iter(tasks)))
    if isinstance(env := tasks.find(task_id), InvalidTask):
        raise env
    seconds = "auto" if env.timeout == "auto" else f"{env.timeout:g} s"
    lines = [f"{task_id}: {env.kind}, timeout {seconds}, {env.memory_mb} MiB", ""]
    lines += [*env.prompt.expandtabs().splitlines(), ""]
    if inferred := inferred_in(tasks, task_id):
        lines += ["Inferred, under the field to change for each:"]
        lines += [*(f"  {field}: {what}" for field, what in inferred.items()), ""]
    print_lines(*lines)
    if env.lacks_problem:
        warn_of_no_problem([task_id])
    if not env.reference:
        stdout.print("It has no reference.")
        return 0
    with Scorer(**given_options(arguments, "workers", "isolation")) as scorer:
        result = scorer.run(env.for_reference, env.reference)
    cases = f" ({len(result.cases)} cases)" if result.passed and result.cases else ""
    print_lines(f"The reference: {result.status}{cases}. {result.feedback}".rstrip())
    return int(not result.passed)
