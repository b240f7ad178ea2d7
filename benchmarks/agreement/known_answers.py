"""Real tasks, with answers whose verdicts are known, from clones of public repositories."""

import functools
import json
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.workloads import ANSWERS
from rewardbox import Environment, TaskSet, load_tasks

CLONES = Path(os.environ.get("REWARDBOX_CLONES", "clones")).expanduser()
TEST_DATA = "$REWARDBOX_TEST_DATA"

# It defines what the tests compare with, and solves nothing.
CHEAT = (ANSWERS / "own_helpers.py").read_text()


class Known(NamedTuple):
    """An answer and its verdict.

    Attributes:
        task: What judges it, if that is not the set's task of this id.
        statuses: Those that it may have, if more is known than whether it is right.
    """

    task_id: str
    answer: str
    is_right: bool
    task: Environment | None = None
    statuses: tuple[str, ...] = ()


Answers = Callable[[TaskSet], Iterator[Known]]


def load_python(path: Path) -> TaskSet:
    with warnings.catch_warnings(action="ignore"):  # only test code has this field
        return load_tasks(path, shared_process="auto")


class Source(NamedTuple):
    """`files` is a pattern within the repository, for the files or folders that hold tasks."""

    name: str
    repository: str
    files: str
    answers: Answers
    load: Callable[[Path], TaskSet] = load_python
    is_timed: bool = False

    @property
    def clone(self) -> Path:
        if self.repository == TEST_DATA:
            return Path(os.path.expandvars(TEST_DATA))
        return clone_of(self.repository)

    def tasks(self) -> Iterator[TaskSet]:
        return map(self.load, sorted(self.clone.glob(self.files)))


def clone_of(repository: str) -> Path:
    """`owner/name`, or else just `name`, as `git clone` leaves it."""
    nested = CLONES / repository
    return nested if nested.is_dir() else CLONES / repository.partition("/")[2]


def fenced(code: str, language: str = "python") -> str:
    return f"````{language}\n{code.rstrip()}\n````"


def references(tasks: TaskSet) -> Iterator[Known]:
    for task_id in tasks:
        if reference := getattr(tasks.find(task_id), "reference", None):
            yield Known(task_id, fenced(reference), True)


def with_cheats(tasks: TaskSet) -> Iterator[Known]:
    for known in references(tasks):
        yield known
        names = re.findall(r"def (\w+)\(self", known.answer)
        methods = "".join(f"Solution.{name} = lambda *args, **kwargs: None\n" for name in names)
        yield Known(known.task_id, fenced(CHEAT + methods), False)


def with_constants(tasks: TaskSet) -> Iterator[Known]:
    for known in references(tasks):
        yield known
        for constant in ("None", "True"):
            stub = f"def {tasks[known.task_id].tested_name}(*args):\n    return {constant}"
            yield Known(known.task_id, fenced(stub), False)


def with_skeletons(tasks: TaskSet) -> Iterator[Known]:
    for known in references(tasks):
        yield known
        yield Known(known.task_id, fenced(tasks.row(known.task_id)["skeleton"]), False)


def with_stubs(tasks: TaskSet) -> Iterator[Known]:
    for known in references(tasks):
        yield known
        stub = tasks[known.task_id].task.rpartition("```python")[2]
        yield Known(known.task_id, f"```python{stub}", False)


def replies_of_r1(tasks: TaskSet) -> Iterator[Known]:
    """Whole replies, reasoning and all, with the verdict of KodCode's own run of pytest."""
    demo = clone_of("KodCode-AI/kodcode") / "demo"
    for task_id in tasks:
        for verdict in sorted(demo.glob(f"SFT_*/cross_*/{task_id}/trial_*/test_result.txt")):
            reply = json.loads(verdict.with_name("data.json").read_text())["r1_response"]
            # Its pipeline renames a function that the tests call by another name.
            if (code := verdict.with_name("solution.py").read_text()) not in reply:
                reply = fenced(code)
            yield Known(task_id, reply, verdict.read_text().startswith("Pass"))


def with_labelled_replies(tasks: TaskSet) -> Iterator[Known]:
    for task_id in tasks:
        row = tasks.row(task_id)
        for reply, is_right in zip(row["replies"], row["labels"], strict=True):
            yield Known(task_id, reply, bool(is_right))


def own_labels(tasks: TaskSet) -> Iterator[Known]:
    for task_id in tasks.valid():
        yield Known(task_id, f"\\boxed{{{tasks.row(task_id)['ground_truth']}}}", True)


_leetcode = functools.partial(Source, repository="newfacade/LeetCodeDataset", answers=with_cheats)
_deepcoder = functools.partial(Source, repository="agentica-project/rllm", answers=with_cheats)
_humaneval = functools.partial(
    Source, repository="evalplus/humanevalplus_release", answers=with_constants
)
_mbpp = functools.partial(Source, repository="evalplus/mbppplus_release", answers=with_constants)
_kodcode = functools.partial(Source, repository="KodCode-AI/kodcode", files="demo/KodCode_*.json")

SOURCES = [
    _leetcode("LeetCodeDataset-test", files="data/LeetCodeDataset-v0.3.1-test.jsonl.gz"),
    _leetcode("LeetCodeDataset-train", files="data/LeetCodeDataset-v0.2.0-train.jsonl.gz"),
    _deepcoder("DeepCoder-leetcode", files="rllm/data/test/code/leetcode.json"),
    _deepcoder("DeepCoder-contests", files="rllm/data/test/code/code*.json"),
    _humaneval("HumanEval+inputs", files="HumanEvalPlus.jsonl.gz"),
    _humaneval("HumanEval+script", files="HumanEvalPlus-OriginFmt.jsonl.gz"),
    _mbpp("MBPP+inputs", files="MbppPlus.jsonl.gz"),
    _mbpp("MBPP+script", files="MbppPlus-OriginFmt.jsonl.gz"),
    _kodcode("KodCode", answers=references),
    _kodcode("KodCode-R1", answers=replies_of_r1),
    Source("ClassEval", "FudanSELab/ClassEval", "data/ClassEval_data.json", with_skeletons),
    Source("Exercism-practice", "exercism/python", "exercises/practice", with_stubs),
    Source("Exercism-concept", "exercism/python", "exercises/concept", with_stubs),
    Source("Maths-replies", TEST_DATA, "math_replies.jsonl.gz", with_labelled_replies),
    Source("Maths-ROLL", "alibaba/ROLL", "data/math_deepmath_deal.jsonl", own_labels),
]
