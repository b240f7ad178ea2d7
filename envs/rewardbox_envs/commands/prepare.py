"""`rewardbox prepare`, from its options to its exit status."""

import argparse
import os
import shutil
from datetime import date
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from rewardbox import InvalidTask
from rewardbox.authoring import require
from rewardbox.commands import (
    add_scorer_options,
    add_task_options,
    complain,
    open_tasks,
    print_lines,
)
from rewardbox_envs.repository import cache
from rewardbox_envs.repository.preparing.environments import Choices
from rewardbox_envs.repository.preparing.preparer import Preparer, holding_the_cache
from rewardbox_envs.repository.preparing.tools import Unusable
from rewardbox_envs.repository.task import RepositoryTask

_WARNING = (
    "This downloads repositories and packages, and runs each project's build unconfined, with "
    "your rights. Scoring does neither."
)


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "prepare", help="build and prove what repository tasks need", description=_WARNING
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("tasks", metavar="TASKS", help="a dataset of repository tasks, such as SWE-bench's")
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--clones", metavar="DIR", type=Path, help="a clone, or a folder of them", **many)
    add("--only", metavar="TEXT", help="only the tasks whose ids hold this", **many)
    add("--python", help="an interpreter, or its version (default: the project's newest)")
    add("--require", metavar="PACKAGE", help="install this too, such as 'mpmath==1.3'", **many)
    add("--requirements", metavar="FILE", type=Path, help="likewise, from a file", **many)
    add(
        "--packages-as-of",
        metavar="DATE",
        type=date.fromisoformat,
        help="take no package newer than this (default: the commit's date)",
    )
    add("--again", action="store_true", help="build and prove again what is ready")
    add("--out", metavar="FILE", type=Path, help="write the usable tasks here, as JSONL")
    add("--overwrite", action="store_true", help="replace that file")
    add_task_options(parser)
    add_scorer_options(parser)


def run(arguments: argparse.Namespace) -> int:
    _check_options(arguments)
    tasks = open_tasks(arguments)
    ids = [i for i in tasks if not arguments.only or any(text in i for text in arguments.only)]
    if unmatched := [text for text in arguments.only if not any(text in i for i in ids)]:
        raise ValueError(f"--only: no task's id holds {unmatched[0]!r}")
    if not any(isinstance(tasks.find(i), RepositoryTask | InvalidTask) for i in ids):
        raise ValueError("none of these is a repository task, so there is nothing to prepare")
    isolation = arguments.isolation or "auto"
    preparer = Preparer(arguments.clones, _choices(arguments), isolation, again=arguments.again)
    undefended: dict[str, list[str]] = {}

    def prepare(task_id: str) -> str:
        """Why it cannot be used, or nothing."""
        try:
            if isinstance(task := tasks[task_id], RepositoryTask):  # other kinds need nothing
                undefended[task_id] = preparer.prepare(task)
        except (Unusable, InvalidTask) as cause:
            return str(cause)
        return ""

    complain(f"Preparing {len(ids):,} tasks in {cache.root()}. {_WARNING}")
    problems = {}
    threads = ThreadPool(arguments.workers)  # unlike an executor's, these do not hold up Ctrl-C
    with holding_the_cache():
        try:
            jobs = {task_id: threads.apply_async(prepare, [task_id]) for task_id in ids}
            for task_id, job in jobs.items():
                while not job.ready():  # Ctrl-C may land on another thread, and not wake this one
                    job.wait(0.1)
                problems[task_id] = job.get()
                state = "unusable" if problems[task_id] else "ready"
                complain(f"[{len(problems)}/{len(ids)}] {task_id}: {state}")
        finally:
            preparer.stop.set()
            threads.terminate()

    usable = [task_id for task_id in ids if not problems[task_id]]
    causes = [f"{task_id}: {problem}" for task_id, problem in problems.items() if problem]
    causes += [f"{i} is ready, but {cause}" for i in usable for cause in undefended.get(i, [])]
    print_lines(*causes, *tasks.skipped, f"{len(usable):,} of {len(ids):,} tasks are ready.")
    if arguments.out and usable:
        _write([tasks[task_id] for task_id in usable], arguments.out)
        print_lines(f"They are in {arguments.out}.")
    return int(len(usable) < len(ids))


def _check_options(arguments: argparse.Namespace) -> None:
    if arguments.out and arguments.out.suffix != ".jsonl":
        raise ValueError("--out must name a .jsonl file")
    if arguments.out and arguments.out.exists() and not arguments.overwrite:
        raise ValueError(f"{arguments.out} exists: pass --overwrite to replace it")
    if arguments.out and not arguments.out.parent.is_dir():
        raise ValueError(f"--out: there is no folder {arguments.out.parent}")
    if missing := [place for place in arguments.clones if not place.is_dir()]:
        raise ValueError(f"--clones: there is no folder {missing[0]}")
    if arguments.workers is not None and arguments.workers < 1:
        raise ValueError(f"--workers must be at least 1, not {arguments.workers}")
    if not shutil.which("git"):
        raise ValueError("this needs git, which is not installed")
    require("uv", extra="repository")


def _choices(arguments: argparse.Namespace) -> Choices:
    files = [path.read_text("utf-8-sig") for path in arguments.requirements]
    python = arguments.python
    if python and os.sep in python:
        python = os.path.abspath(os.path.expanduser(python))
        if not shutil.which(python):
            raise ValueError(f"--python: there is no interpreter at {python}")
    return Choices(python, "\n".join([*arguments.require, *files]), arguments.packages_as_of)


def _write(tasks: list[Any], path: Path) -> None:
    """Each holds the files that its prompt shows, so a trainer needs no cache to ask."""
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        for task in tasks:
            if isinstance(task, RepositoryTask):
                task = task.replace(before_code=task.shown_files)
            file.write(task.to_json() + "\n")
    partial.replace(path)
