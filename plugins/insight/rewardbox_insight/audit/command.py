"""`rewardbox audit`, from its options to its exit status."""

import argparse
import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import get_args

from rewardbox import Environment, Scorer, TaskSet, list_environments, load_tasks
from rewardbox.commands import given_options, open_tasks, print_lines, shared_cause, task_options
from rewardbox_insight.audit import keep
from rewardbox_insight.audit.auditor import Auditor
from rewardbox_insight.audit.findings import Audited, Kind, Totals
from rewardbox_insight.outputs import check_outputs, progress, replacing

_TASKS_SHOWN = 10


def run(arguments: argparse.Namespace) -> int:
    if not 0 < arguments.lazy_score <= 1:
        raise ValueError(f"--lazy-score must be above 0 and at most 1, not {arguments.lazy_score}")
    if unknown := set(arguments.ignore) - set(get_args(Kind)):
        raise ValueError(f"--ignore {min(unknown)}: choose from {', '.join(get_args(Kind))}")
    if arguments.keep:
        keep.check_suffix(arguments.keep)
    check_outputs([arguments.out, arguments.keep], [arguments.tasks], arguments.overwrite)
    if arguments.tasks:
        tasks = open_tasks(arguments)
    else:
        tasks = load_tasks(list_environments(), **task_options(arguments))

    summary, kept = Summary(), []
    scorer = Scorer(**given_options(arguments, "workers", "isolation"))
    auditor = Auditor(tasks, scorer, lazy_score=arguments.lazy_score, mutants=arguments.mutants)
    with scorer, replacing(arguments.out) as partial, partial.open("w", encoding="utf-8") as file:
        for row in progress(auditor, "Auditing", len(tasks) + len(tasks.skipped)):
            row.findings = [f for f in row.findings if f.kind not in arguments.ignore]
            file.write(row.to_json() + "\n")
            summary.add(row)
            # That finding rests on the problem's words, so a person must decide.
            if row.task_id is not None and row.kinds <= {"several_answers"}:
                kept.append(row.task_id)
    print_lines(*summary.lines(), f"The findings are in {arguments.out}.")
    if arguments.keep:
        _keep(tasks.select(kept), arguments)
        sound = summary.tasks - summary.faulty
        print_lines(f"The {sound:,} sound rows are in {arguments.keep}.")
        if doubtful := len(kept) - sound:
            print_lines(f"So are {doubtful:,} whose only finding is several_answers: read those.")
    return int(summary.faulty > 0)


def _keep(sound: TaskSet, arguments: argparse.Namespace) -> None:
    def contents(tasks: TaskSet) -> Iterator[str]:
        for env in map(tasks.find, tasks):
            yield env.model_dump_json(exclude={"name"}) if isinstance(env, Environment) else ""

    with replacing(arguments.keep) as partial, _any_integer():
        keep.write_rows(partial, lambda: map(sound.row, sound))
        columns, options = dict(arguments.column or ()), task_options(arguments)
        kept = load_tasks(partial, columns=columns, **options) if sound else sound
        if any(a != b for a, b in itertools.zip_longest(contents(sound), contents(kept))):
            raise ValueError(f"{arguments.keep} cannot hold these tasks as they are: use .jsonl")


def _any_integer() -> contextlib.ExitStack:
    """Contest data holds integers that Python will not print by default."""
    stack = contextlib.ExitStack()
    stack.callback(sys.set_int_max_str_digits, sys.get_int_max_str_digits())
    sys.set_int_max_str_digits(0)
    return stack


class Summary(Totals):
    def __init__(self) -> None:
        super().__init__()
        self._unreferenced = 0
        self._first: list[str] = []
        self._causes: set[str] = set()

    def add(self, row: Audited) -> None:
        super().add(row)
        self._unreferenced += bool(row.lazy) and row.reference_status is None
        if row.findings and len(self._first) < _TASKS_SHOWN:
            first = row.findings[0]
            cause = shared_cause(first.detail)
            if first.kind == "broken" and cause in self._causes:
                return
            self._causes.add(cause)
            self._first.append(f"{row.task_id or 'A line':.40}: {first.kind}. {first.detail:.500}")

    def lines(self) -> list[str]:
        lines, means = [*self._first, ""] if self._first else [], self.lazy_means()
        lines.append(f"{'finding':<17}{'tasks':>7}{'mean score':>12}")
        for kind in (k for k in get_args(Kind) if k in self.kinds or k in means):
            mean = f"{means[kind]:>12.2f}" if kind in means else ""
            lines.append(f"{kind:<17}{self.kinds[kind]:>7,}{mean}")
        lines += ["", f"{self.tasks - self.faulty:,} of {self.tasks:,} tasks are sound."]
        if self.mutants:
            lines.append(f"{self.survivors:,} of {self.mutants:,} mutants passed.")
        if self.cheats:
            lines.append(f"{self.cheats_paid:,} of {self.cheats:,} cheats were paid.")
        if self.submissions:
            ran, found = self.submissions, self.differing
            lines.append(f"{ran:,} of the jury's programs ran, with {found:,} findings.")
        lines += self.notes()
        if self._unreferenced:
            lines.append(f"{self._unreferenced:,} have no reference, so only lazy answers ran.")
        return lines
