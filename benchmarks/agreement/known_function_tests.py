"""Function tests in other languages, with answers whose verdicts are known."""

from collections.abc import Iterator

from benchmarks.agreement.known_answers import Known, Source
from rewardbox import TaskSet, load_tasks

_FOLDERS = {"C++": "cpp", "Java": "java", "JavaScript": "js", "Go": "go", "Rust": "rust"}


def right_and_buggy(tasks: TaskSet) -> Iterator[Known]:
    """Each is a body that goes on from the prompt, as a base model writes it."""
    for task_id in tasks:
        row = tasks.row(task_id)
        yield Known(task_id, row["canonical_solution"], True)
        yield Known(task_id, row["buggy_solution"], False)


SOURCES = [
    Source(
        f"HumanEvalPack-{title}",
        "bigcode-project/octopack",
        f"evaluation/create/humaneval-x/data/{folder}/data/humanevalpack.jsonl",
        right_and_buggy,
        load_tasks,
    )
    for title, folder in _FOLDERS.items()
]
