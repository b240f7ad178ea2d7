"""Contest packages, whose juries have sorted their own programs by verdict."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.agreement.known_answers import Known, Source, fenced
from rewardbox import TaskSet, load_tasks
from rewardbox_envs.code import StdioTask


def jury_programs(tasks: TaskSet) -> Iterator[Known]:
    for task_id in tasks:
        if isinstance(task := tasks.find(task_id), StdioTask):
            for program in task.submissions:
                yield Known(
                    f"{task_id}/{program.name}",
                    fenced(program.code, program.language),
                    program.verdict == "accepted",
                    task.for_submission(program),
                    program.statuses,
                )


def kth(year: int) -> Source:
    def load(marker: Path) -> TaskSet:
        return load_tasks(marker.parent)

    repository = f"Kodsport/kth-challenge-{year}"
    return Source(f"KTH-{year}", repository, "*/problem.yaml", jury_programs, load)


SOURCES = [
    *map(kth, (2012, 2014, 2016)),
    Source("Kattis-examples", "Kattis/problemtools", "examples", jury_programs, load_tasks),
]
