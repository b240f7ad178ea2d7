"""`rewardbox mine`: patch or repository tasks from a git history."""

import argparse
import shlex
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from rewardbox.commands import SplitFiles, add_split_options, positive_integer, print_lines
from rewardbox_envs.commands.mining.causes import KEEPABLE, Cause
from rewardbox_envs.commands.mining.copies import Copies
from rewardbox_envs.commands.mining.history import History
from rewardbox_envs.commands.mining.rows import Mined, PatchMiner, RepositoryMiner


def add_command(commands: Any) -> None:
    parser = commands.add_parser("mine", help="make patch or repository tasks from a git history")
    parser.set_defaults(run=run)
    add = parser.add_argument
    several = "local git repositories. With several, each id starts with its folder's name"
    add("repositories", metavar="REPO", type=Path, nargs="+", help=several)
    add_split_options(parser, "files")
    add("--tests", action="store_true", help="make repository tasks, of commits that change tests")
    add("--path", metavar="GLOB", action="append", help="only files that match, such as '*.py'")
    add("--contains", metavar="TEXT", default="", help="only commits to a file that holds this")
    add("--revision", default="HEAD", help="whose history to read (default: HEAD)")
    add(
        "--keep",
        choices=[*KEEPABLE, "boilerplate"],
        action="append",
        default=[],
        help="admit such commits, or leave boilerplate in messages. It may be repeated",
    )
    for option, default, meaning in [
        ("--max-files", 1, "matching files that a commit may change"),
        ("--max-bytes", 30_000, "size of each file"),
        ("--max-changed-lines", 100, "lines that a commit may add and remove"),
        ("--max-prompt-characters", None, "length of a prompt"),
        ("--excerpt-characters", None, "how much of long files a prompt shows"),
        ("--limit", 100_000, "number of tasks from each repository, from its newest commit"),
    ]:
        add(
            option,
            metavar="N",
            type=positive_integer,
            default=default,
            help=f"{meaning} (default: {default})" if default else meaning,
        )


def run(arguments: argparse.Namespace) -> int:
    files, histories = SplitFiles(arguments), _histories(arguments)
    copies, skipped = Copies(), Counter[Cause]()
    for history in histories:
        miner = (RepositoryMiner if arguments.tests else PatchMiner)(history, arguments)
        prefix = f"{history.name}/" if len(histories) > 1 else ""
        earlier = len(files)
        for mined in islice(miner.rows(), arguments.limit):
            _add(files, copies, mined, prefix)
        skipped += miner.skipped
        if prefix:
            print_lines(f"{history.name}: {len(files) - earlier:,} tasks")
    for cause, commits in skipped.most_common():
        print_lines(cause.describe(commits))
    if not files:
        advice = "See the causes above" if skipped else "Widen --path, or mine a longer history"
        raise ValueError(f"no commit makes a task. {advice}.")
    files.write()
    if arguments.tests:
        _print_next_steps(arguments.out, histories[0].folder)
    return 0


def _histories(arguments: argparse.Namespace) -> list[History]:
    if arguments.tests and len(arguments.repositories) > 1:
        raise ValueError("--tests takes one repository. Mine each into a file of its own.")
    if arguments.tests and arguments.excerpt_characters:
        raise ValueError("--excerpt-characters is for patch tasks. Drop it, or --tests.")
    histories = [History(folder, arguments.revision) for folder in arguments.repositories]
    [(name, count)] = Counter(history.name for history in histories).most_common(1)
    if count > 1:
        raise ValueError(
            f"ids start with the name of a repository's folder, and {count} are called {name!r}: "
            "give each once, or rename one"
        )
    return histories


def _add(files: SplitFiles, copies: Copies, mined: Mined, prefix: str) -> None:
    """A file's tasks stay on one side of the split, with those of its copies."""
    row = mined.row | {"task_id": prefix + mined.row["task_id"]} if prefix else mined.row
    files.add([prefix + path for path in mined.before], row)
    for path, text in [*mined.after.items(), *mined.before.items()]:
        for other in copies.add(prefix + path, text):
            files.join(prefix + path, other)


def _print_next_steps(out: Path, clone: Path) -> None:
    print_lines("No test has been run. To keep the commits that mend a test, run:")
    for file in (out, out.with_name(f"{out.stem}.held_out{out.suffix}")):
        if file.exists():
            ready = file.with_name(f"{file.stem}.ready.jsonl")
            command = "rewardbox", "prepare", file, "--clones", clone, "--out", ready
            print_lines(f"  {shlex.join(map(str, command))}")
