"""`rewardbox score`: score a file of completions."""

import argparse
import hashlib
import itertools
import os
from pathlib import Path
from typing import Any, NamedTuple

from rewardbox.cli.completions_file import CompletionsFile
from rewardbox.cli.options import (
    add_reasoning_option,
    add_scorer_options,
    add_task_options,
    given_options,
    load_extractor,
    open_tasks,
)
from rewardbox.cli.tally import Tally
from rewardbox.cli.terminal import complain
from rewardbox.environment import TaskOrError
from rewardbox.errors import InvalidTask, MachineUnfit
from rewardbox.files import tables
from rewardbox.replies.messages import Reply
from rewardbox.replies.template import Templates
from rewardbox.scoring.scorer import Scorer, with_results
from rewardbox.tasks.lookup.task_lookup import TaskLookup

_ROWS_READ_AHEAD = 256


class Sample(NamedTuple):
    place: str
    task_id: object
    task: TaskOrError
    completion: Reply
    extractor: str

    @property
    def fingerprint(self) -> str:
        """What `--resume` knows this row by."""
        task = "" if isinstance(self.task, InvalidTask) else self.task.digest
        text = "\0".join(message.whole for message in self.completion)
        return hashlib.sha256(
            (task + self.extractor + text).encode(errors="surrogatepass")
        ).hexdigest()[:16]


def add_command(commands: Any) -> None:
    parser = commands.add_parser("score", help="score a file of completions")
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("tasks", metavar="TASKS", help="a built-in task, a task folder or a dataset")
    add("completions", metavar="COMPLETIONS", type=Path, help="rows of task_id and completion")
    add("--out", metavar="RESULTS", type=Path, required=True, help="the JSONL file to write")
    add_task_options(parser)
    add_scorer_options(parser)
    add_reasoning_option(parser)
    add("--extractor", metavar="MODULE:NAME", help="your own function to find each answer")
    existing = parser.add_mutually_exclusive_group().add_argument
    existing("--resume", action="store_true", help="go on from the rows that RESULTS holds")
    existing("--overwrite", action="store_true", help="replace RESULTS")


def run(arguments: argparse.Namespace) -> int:
    tasks = TaskLookup(open_tasks(_for_tasks(arguments)))
    scorer = Scorer(
        **given_options(arguments, "workers", "isolation"),
        extractor=load_extractor(arguments.extractor),
    )
    source, out = arguments.completions, arguments.out
    file = CompletionsFile(source, dict(arguments.column or ()))
    if out.exists() and any(
        os.path.exists(p) and out.samefile(p) for p in (source, arguments.tasks)
    ):
        raise ValueError(f"{out} is one of the inputs. Choose another --out.")

    templates = Templates(arguments.starts_in_reasoning)
    if file.total:  # so that the first rows too are read in the light of the others
        for line in itertools.islice(file, _ROWS_READ_AHEAD):
            _read(line, templates)
    samples = (_sample(line, file.text_column, tasks, templates, arguments) for line in file)
    existing = {"resume": arguments.resume, "overwrite": arguments.overwrite}
    with scorer, Tally(out, file.total, "Scoring", **existing) as tally:
        for row in tally.file.kept_rows():
            _check_resumed(row, next(samples, None), out)
            tally.count(row)
        try:
            for sample, result in with_results(scorer, samples, lambda s: (s.task, s.completion)):
                tally.add(sample.task_id, result, sample.place, input=sample.fingerprint)
        except (KeyboardInterrupt, MachineUnfit):
            complain(f"Stopped. {out} is whole so far: run again with --resume to go on.")
            raise
    return tally.finish()


def _for_tasks(arguments: argparse.Namespace) -> argparse.Namespace:
    """The options without `--column completion=`, which names no column of the tasks."""
    pairs = [pair for pair in arguments.column or () if tables.column_name(pair[0]) != "completion"]
    return argparse.Namespace(**vars(arguments) | {"column": pairs})


def _read(line: tables.Line, templates: Templates) -> tuple[Reply, str | None]:
    """A row's completion, and what is wrong with the row."""
    template = templates.of(str(line.row.get("model")))
    try:
        return template.read(line.row.get("completion"), line.row.get("prompt")), line.problem
    except TypeError as error:
        return template.read(None), str(error)


def _sample(
    line: tables.Line,
    text_column: str,
    tasks: TaskLookup,
    templates: Templates,
    arguments: argparse.Namespace,
) -> Sample:
    row = line.row
    found = tasks.find_id(row.get("task_id"))
    task_id = row.get("task_id", found.task_id) if row else None
    completion, problem = _read(line, templates)
    if not problem and (task_id is None or "completion" not in row):
        problem = f"it needs task_id and {text_column}, and has {', '.join(row) or 'nothing':.200}"
    task = InvalidTask(f"{line.place}: {problem}") if problem else found.task
    return Sample(line.place, task_id, task, completion, arguments.extractor or "")


def _check_resumed(row: dict[str, Any], sample: Sample | None, out: Path) -> None:
    if sample is None or row["input"] != sample.fingerprint:
        where = f"from {sample.place} on" if sample else "and has more rows"
        raise ValueError(
            f"{out} was made from other completions, tasks or limits ({where}). "
            "Choose another --out, or pass --overwrite."
        )
