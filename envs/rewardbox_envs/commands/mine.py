"""`rewardbox mine`: patch or repository tasks from a git history."""

import argparse
import shlex
from itertools import islice
from pathlib import Path
from typing import Any

from rewardbox.commands import SplitFiles, add_split_options, positive_integer, print_lines
from rewardbox_envs.commands.mining.history import History
from rewardbox_envs.commands.mining.rows import PatchMiner, RepositoryMiner


def add_command(commands: Any) -> None:
    parser = commands.add_parser("mine", help="make patch or repository tasks from a git history")
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("repository", metavar="REPO", type=Path, help="a local git repository")
    add_split_options(parser, "files")
    add("--tests", action="store_true", help="make repository tasks, of commits that change tests")
    add("--path", metavar="GLOB", action="append", help="only files that match, such as '*.py'")
    add("--contains", metavar="TEXT", default="", help="only files that hold this text")
    add("--revision", default="HEAD", help="whose history to read (default: HEAD)")
    for option, default, meaning in [
        ("--max-files", 1, "matching files that a commit may change"),
        ("--max-bytes", 30_000, "size of each file"),
        ("--max-changed-lines", 100, "lines that a commit may add and remove"),
        ("--limit", 100_000, "number of tasks, from the newest commit"),
    ]:
        add(
            option,
            metavar="N",
            type=positive_integer,
            default=default,
            help=f"{meaning} (default: {default})",
        )


def run(arguments: argparse.Namespace) -> int:
    files = SplitFiles(arguments)
    history = History(arguments.repository, arguments.revision)
    miner = (RepositoryMiner if arguments.tests else PatchMiner)(history, arguments)
    for paths, row in islice(miner.rows(), arguments.limit):
        files.add(paths, row)
    for reason, commits in miner.skipped.most_common():
        print_lines(f"Left out {commits:,} commits: {reason}")
    if not files:
        raise ValueError("no commit makes a task. Widen --path or the limits on size.")
    files.write()
    if arguments.tests:
        _print_next_steps(arguments.out, history.folder)
    return 0


def _print_next_steps(out: Path, clone: Path) -> None:
    print_lines("No test has been run. To keep the commits that mend a test, run:")
    for file in (out, out.with_name(f"{out.stem}.held_out{out.suffix}")):
        if file.exists():
            ready = file.with_name(f"{file.stem}.ready.jsonl")
            command = "rewardbox", "prepare", file, "--clones", clone, "--out", ready
            print_lines(f"  {shlex.join(map(str, command))}")
