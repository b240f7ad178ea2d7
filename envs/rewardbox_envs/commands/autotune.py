"""`rewardbox autotune`: timings on a GPU, as launch-config tasks."""

import argparse
import contextlib
import math
from collections.abc import Iterator
from typing import Any

from rewardbox import load_tasks
from rewardbox.commands import SplitFiles, add_split_options, complain
from rewardbox.sandbox import Sandbox
from rewardbox_envs.kernel.task import KernelTask
from rewardbox_envs.launch_config.tuned import FORMAT_VERSION

_MAX_TRIES = 1024
_SECONDS_FOR_A_TASK = 3600


def add_command(commands: Any) -> None:
    parser = commands.add_parser("autotune", help="time launch configs on a GPU, to make tasks")
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("tasks", metavar="TASKS", nargs="+", help="kernel tasks, whose references are tuned")
    add("--device", metavar="N", type=int, required=True, help="a GPU, by its number in nvidia-smi")
    add("--try", dest="tries", metavar="KEY=1,2,4", type=_values, action="append", help="to sweep")
    add_split_options(parser, "tasks")


def run(arguments: argparse.Namespace) -> int:
    files, tries = SplitFiles(arguments), dict(arguments.tries or ())
    if math.prod(map(len, tries.values())) > _MAX_TRIES:
        raise ValueError(f"--try makes more than {_MAX_TRIES:,} configs")
    tasks = load_tasks(arguments.tasks, devices=[arguments.device], timeout=_SECONDS_FOR_A_TASK)
    with contextlib.closing(Sandbox()) as sandbox:
        for task_id, task in tasks.valid().items():
            try:
                for row in sweep_rows(task_id, task, sandbox, tries):
                    files.add([task_id], row)
            except ValueError as error:
                complain(f"Left out {task_id}: {error}")
    if not files:
        raise ValueError("nothing was measured")
    files.write()
    return 0


def sweep_rows(
    task_id: str, task: object, sandbox: Sandbox, tries: dict[str, list[int]]
) -> Iterator[dict[str, Any]]:
    """A row for each launch of the reference that has more than one config."""
    if not isinstance(task, KernelTask) or not task.reference:
        raise ValueError("it is not a kernel task with a reference")
    report = task.sweep(sandbox, tries)
    if report.fault or report.failure:
        raise ValueError(report.failure[1] if report.failure else report.fault)
    if not report.sweeps:
        raise ValueError("it has no @triton.autotune, and no kernel has all the keys of --try")
    for number, found in enumerate(report.sweeps):
        prompt = (
            f"Choose the fastest launch config on {report.gpu_name} for this kernel:"
            f"\n\n```python\n{found['kernel'].strip()}\n```\n\nIt is used to compute this:"
            f"\n\n```python\n{task.judged_code.strip()}\n```"
        )
        row = {"version": FORMAT_VERSION, "task_id": f"{task_id}/{number}", "prompt": prompt}
        yield row | {"sweep": found["sweep"]}


def _values(text: str) -> tuple[str, list[int]]:
    key, _, values = text.partition("=")
    if not key.isidentifier() or not all(map(str.isdecimal, values.split(","))):
        raise argparse.ArgumentTypeError(
            f"expected a key and numbers like BLOCK=64,128, not {text!r}"
        )
    return key, [*map(int, values.split(","))]
