"""Model-written Triton kernels, with the verdicts of their authors' runs on GPUs."""

import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from benchmarks.agreement.known_answers import Known, Source, clone_of, fenced
from rewardbox import TaskSet
from rewardbox_envs.kernel import load_kernelbench

_INDEXES = ("gpu_verdicts.index.jsonl", "gpu_verdicts_2.index.jsonl")
_LLM_KERNEL = "Alisehen/LLMKernel"
# Each repository's folders of tasks, and the levels that it has answers for.
_WITH_VERDICTS = [
    (_LLM_KERNEL, "KernelBench/level{}", (1, 2, 3)),
    ("Distant22/KernelBench", "KernelBench/level{}", (1, 2)),
    ("pavanyellow/KernelBenchFiltered", "tasks/level_{}", (1, 2)),
]


def with_gpu_verdicts(repository: str, folder: str, tasks: TaskSet) -> Iterator[Known]:
    ids = {task_id.rpartition("/")[2]: task_id for task_id in tasks}
    for name in _INDEXES:
        index = Path(os.environ.get("REWARDBOX_TEST_DATA", ""), name)
        for row in map(json.loads, index.read_text().splitlines()):
            task = PurePath(row["task"])
            if (row["repo"], str(task.parent)) == (repository, folder):
                answer = (clone_of(repository) / row["answer"]).read_text()
                if row.get("adapter") == "class-is-Model":
                    answer += "\nModelNew = Model"
                yield Known(ids[task.stem], fenced(answer), row["gpu_correct"])


def in_torch(tasks: TaskSet) -> Iterator[Known]:
    """An answer with no kernel is `unscored` only if the task's reference cannot be judged."""
    for task_id in tasks:
        yield Known(task_id, fenced(f"{tasks[task_id].code}\nModelNew = Model"), False)


def _with_verdicts(name: str, repository: str, folder: str, **overrides: object) -> Source:
    answers = functools.partial(with_gpu_verdicts, repository, folder)
    load = functools.partial(load_kernelbench, tolerance=1e-3, **overrides)
    return Source(name, repository, folder, answers, load, is_timed="devices" in overrides)


def _on_the_cpu(level: int) -> Iterator[Source]:
    folder = f"KernelBench/level{level}"
    for mode, is_hybrid in ("hybrid", True), ("strict", False):
        yield _with_verdicts(f"Kernels-{mode}-{level}", _LLM_KERNEL, folder, hybrid=is_hybrid)
    repository = "ScalingIntelligence/KernelBench"
    yield Source(f"KernelBench-{level}", repository, folder, in_torch, load_kernelbench)


def _of_other_authors() -> Iterator[Source]:
    for repository, folder, levels in _WITH_VERDICTS[1:]:
        for level in levels:
            name = f"Kernels-{repository.partition('/')[0]}-{level}"
            yield _with_verdicts(name, repository, folder.format(level), hybrid=True)


def _on_a_gpu() -> Iterator[Source]:
    devices = os.environ.get("REWARDBOX_TEST_GPUS", "0")
    for repository, folder, levels in _WITH_VERDICTS:
        for level in levels:
            name = f"gpu-{repository.partition('/')[0]}-{level}"
            yield _with_verdicts(
                name, repository, folder.format(level), hybrid=True, devices=devices
            )


SOURCES = [
    *sorted(source for level in (1, 2, 3) for source in _on_the_cpu(level)),
    *_of_other_authors(),
    *_on_a_gpu(),
]
