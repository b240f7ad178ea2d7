"""`rewardbox export`: tasks as a dataset, in the form that a trainer reads."""

import argparse
import hashlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from rewardbox import registry
from rewardbox.cli.terminal import stdout
from rewardbox.plugin import add_task_options, open_tasks, require
from rewardbox.task_set import TaskSet


def add_command(commands: Any) -> None:
    parser = commands.add_parser("export", help="write tasks as a dataset for a trainer")
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("tasks", metavar="TASKS", help="a built-in task, a task folder or a dataset")
    add("--for", dest="trainer", required=True, choices=registry.names("exporters"))
    add("--out", metavar="FILE", type=Path, required=True, help="a .jsonl or .parquet file")
    add("--held-out", metavar="SHARE", type=float, default=0.1, help="to keep apart (default: 0.1)")
    add("--seed", type=int, default=0, help="which tasks are held out (default: 0)")
    add("--overwrite", action="store_true", help="replace the files if they exist")
    add_task_options(parser)


def run(arguments: argparse.Namespace) -> int:
    out = arguments.out
    held_out_file = out.with_name(f"{out.stem}.held_out{out.suffix}")
    if out.suffix not in (".jsonl", ".parquet"):
        raise ValueError(f"--out must end in .jsonl or .parquet, and is {out}")
    if not 0 <= arguments.held_out < 1:
        raise ValueError(f"--held-out must be at least 0 and below 1, not {arguments.held_out}")
    for path in filter(Path.exists, (out, held_out_file)):
        if path.resolve() == Path(arguments.tasks).resolve():
            raise ValueError(f"{path} is the input. Choose another --out.")
        if not arguments.overwrite:
            raise ValueError(f"{path} exists. Pass --overwrite to replace it.")
    if out.suffix == ".parquet":
        require("pyarrow", extra="parquet")

    tasks = open_tasks(arguments).valid()
    held_out = _hold_out(tasks, arguments.held_out, arguments.seed)
    to_row = registry.load("exporters", arguments.trainer)
    rows: dict[Path, list[dict[str, Any]]] = {out: [], held_out_file: []}
    for number, (task_id, env) in enumerate(tasks.items()):
        rows[held_out_file if task_id in held_out else out].append(to_row(number, task_id, env))
    for path, part in rows.items():
        if part:
            _write(path, part)
            stdout.print(f"{path}: {len(part):,} of {len(tasks):,} tasks")
        else:
            path.unlink(missing_ok=True)  # an older split would overlap the new training file
            stdout.print("Nothing is held out.")
    return 0


def _hold_out(tasks: TaskSet, share: float, seed: int) -> set[str]:
    """Split by a hash of the prompt, so that order does not matter and twins stay together."""
    twins = defaultdict(list)
    for task_id, env in tasks.items():
        twins[hashlib.sha256(f"{seed} {env.prompt}".encode()).digest()].append(task_id)
    count = min(max(round(share * len(twins)), share > 0), len(twins) - 1)
    return {task_id for key in sorted(twins)[:count] for task_id in twins[key]}


def _write(path: Path, rows: list[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        if path.suffix == ".parquet":
            table = require("pyarrow", extra="parquet").Table.from_pylist(rows)
            require("pyarrow.parquet", extra="parquet").write_table(table, partial)
        else:
            with partial.open("w") as file:
                file.writelines(json.dumps(row) + "\n" for row in rows)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
