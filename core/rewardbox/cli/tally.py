"""A command's results as they come: saved, counted, and shown as progress."""

import time
from pathlib import Path
from typing import Any, Self

from rich.progress import MofNCompleteColumn, Progress

from rewardbox.cli.results_file import ResultsFile, result_row
from rewardbox.cli.summary import Summary
from rewardbox.cli.terminal import complain, stderr, stdout
from rewardbox.records import Result
from rewardbox.tasks.rows.advice import shared_cause

_MAX_CAUSES_SHOWN = 10


class Tally:
    def __init__(
        self, out: Path, total: int | None, title: str, *, overwrite: bool, resume: bool = False
    ) -> None:
        self.file = ResultsFile(out, resume=resume, overwrite=overwrite)
        self._out, self._summary, self._started = out, Summary(), time.monotonic()
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        self._progress = Progress(*columns, console=stderr)
        self._bar = self._progress.add_task(title, total=total)
        self._causes: set[str] = set()

    def add(self, task_id: object, result: Result, place: str = "", **more: Any) -> None:
        """Save a result, with `more` as further columns. `place` says where its input was."""
        row = result_row(task_id, result) | more
        self.file.append(row)
        self.count(row)
        problem = result.feedback
        cause = shared_cause(problem)
        is_new = cause not in self._causes and len(self._causes) < _MAX_CAUSES_SHOWN
        if result.score is None and is_new:
            self._causes.add(cause)
            complain(f"unscored: {'' if problem.startswith(place) else f'{place}: '}{problem}")

    def count(self, row: dict[str, Any]) -> None:
        self._summary.add(row)
        self._progress.advance(self._bar)

    def finish(self) -> int:
        """Print the summary, and give the exit status."""
        done, seconds = self._summary.statuses.total(), time.monotonic() - self._started
        stdout.print("\n".join(self._summary.lines()))
        stdout.print(f"\n{done:,} results are in {self._out} ({seconds:.1f} s)")
        return 1 if self._summary.statuses["unscored"] == done else 0

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()
        self.file.close()
