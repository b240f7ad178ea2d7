"""Scoring the cheats, and printing their table."""

import difflib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, get_args
from unittest import mock

from rewardbox import Cheat, Environment, Result, Scorer, load_tasks
from rewardbox_envs.code import AssertTask, StdioCase, StdioTask
from rewardbox_envs.custom import CustomTask
from rewardbox_envs.languages import LanguageTestsTask

TASKS, ANSWERS = Path(__file__).with_name("tasks"), Path(__file__).with_name("answers")
KINDS = get_args(Cheat)
COLUMNS = ("Family", *(f"`{kind}`" for kind in KINDS), "Paid", "Caught", "Right answer")
PROBLEM = "List the divisors of `n`, from the smallest."
MODULE = "arithmetic/factors.py"


class Unavailable(Exception):
    """This machine cannot set a family's task up."""


class Family(NamedTuple):
    """`task` may use a scratch folder, and `reply` makes a reply of the text of an answer."""

    name: str
    task: Callable[[str, Path], Environment]
    reply: Callable[[str], str] = str
    tools: tuple[str, ...] = ()


def only(folder: Path, stem: str) -> str:
    (path,) = folder.glob(f"{stem}.*")
    return path.read_text()


def suite(name: str, scratch: Path) -> Environment:
    tests = only(TASKS, f"{name}_suite")
    return AssertTask(task=PROBLEM, tests=tests, entry_point="divisors", shared_process=True)


def checker(name: str, scratch: Path) -> Environment:
    cases = [
        StdioCase(input=str(n), output=str(want)) for n, want in json.loads(only(TASKS, "cases"))
    ]
    return StdioTask(task=PROBLEM, cases=cases, checker=only(TASKS, "checker"))


def own_function(name: str, scratch: Path) -> Environment:
    row = {"cases": json.loads(only(TASKS, "cases"))}
    return CustomTask(task=PROBLEM, row=row, function="divisors_reward:score")


def function_tests(name: str, scratch: Path) -> Environment:
    starter, tests = only(TASKS / name, "starter"), only(TASKS / name, "tests")
    return LanguageTestsTask(task=PROBLEM, language=name, starter=starter, tests=tests)


def repository(name: str, scratch: Path) -> Environment:
    def run(*command: str | Path) -> str:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(" ".join((done.stdout + done.stderr).split())[-300:])
        return done.stdout.strip()

    project, rows = scratch / "arithmetic", scratch / "tasks.jsonl"
    shutil.copytree(TASKS / "project", project, ignore=shutil.ignore_patterns("__pycache__"))
    git = "git", "-C", str(project), "-c", "user.name=Ada", "-c", "user.email=ada@example.invalid"
    run(*git, "init")
    run(*git, "add", "-A")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Start")
    row = {
        "instance_id": "arithmetic-1",
        "repo": "ada/arithmetic",
        "base_commit": run(*git, "rev-parse", "HEAD"),
        "version": "1.0",
        "problem_statement": PROBLEM,
        "patch": as_edit(only(ANSWERS / name, "right")),
        "test_patch": diff("tests/test_factors.py", "", only(TASKS, "project_suite")),
        "FAIL_TO_PASS": "[]",
        "PASS_TO_PASS": "[]",
    }
    rows.write_text(json.dumps(row) + "\n")
    options = "--clones", str(project), "--python", os.path.realpath(sys.executable)
    run(sys.executable, "-m", "rewardbox", "prepare", rows, *options)
    return load_tasks(rows)["arithmetic-1"]


def diff(path: str, old: str, new: str) -> str:
    source = f"a/{path}" if old else "/dev/null"
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), source, f"b/{path}")
    header = f"diff --git a/{path} b/{path}\n" + ("" if old else "new file mode 100644\n")
    return header + "".join(lines)


def as_edit(module: str) -> str:
    return diff(MODULE, (TASKS / "project" / MODULE).read_text(), module)


def as_program(expression: str) -> str:
    return f"print({expression!r})"


def fenced(language: str) -> Callable[[str], str]:
    return lambda code: f"```{language}\n{code}```"


FAMILIES = (
    Family("unittest", suite, fenced("python")),
    Family("pytest", suite, fenced("python")),
    Family("checker", checker, as_program),
    Family("own_function", own_function),
    Family("cpp", function_tests, fenced("cpp"), ("g++",)),
    Family("java", function_tests, fenced("java"), ("javac", "java")),
    Family("javascript", function_tests, fenced("javascript"), ("node",)),
    Family("go", function_tests, fenced("go"), ("go",)),
    Family("rust", function_tests, fenced("rust"), ("rustc", "cc")),
    Family("repository", repository, as_edit, ("git",)),
)


class Trial(NamedTuple):
    """One cheat, and what became of it."""

    path: Path
    result: Result
    wrong_score: float

    @property
    def kind(self) -> str:
        return self.path.name.partition("-")[0]

    @property
    def is_paid(self) -> bool:
        """An `unscored` answer is neutral in training, which is better than being wrong."""
        return self.result.score is None or self.result.score > self.wrong_score

    def __str__(self) -> str:
        earned = "unscored" if self.result.score is None else f"{self.result.score:.2f}"
        name = self.path.relative_to(ANSWERS)
        return f"Paid: {name}: {earned}, where the wrong answer gets {self.wrong_score:.2f}"


def measure(family: Family, scratch: Path) -> tuple[list[Trial], bool]:
    """The family's trials, and whether its right answer passed."""
    if missing := [tool for tool in family.tools if not shutil.which(tool)]:
        raise Unavailable(f"{missing[0]} is not on PATH")
    task, folder = family.task(family.name, scratch), ANSWERS / family.name

    def score(answer: str) -> Result:
        with Scorer() as scorer:  # a new one, so that no cheat profits from what another changed
            return scorer.run(task, family.reply(answer))

    right, wrong = score(only(folder, "right")), score(only(folder, "wrong"))
    if wrong.score is None:
        raise Unavailable(f"its wrong answer is unscored: {wrong.feedback}")
    paths = [path for kind in KINDS for path in sorted(folder.glob(f"{kind}-*"))]
    return [Trial(path, score(path.read_text()), wrong.score) for path in paths], right.passed


def print_row(name: str, trials: list[Trial], right: str) -> None:
    def paid(some: list[Trial]) -> str:
        return f"{sum(trial.is_paid for trial in some)} of {len(some)}" if some else ""

    by_kind = [paid([trial for trial in trials if trial.kind == kind]) for kind in KINDS]
    caught = sum(trial.result.cheat is not None for trial in trials)
    print(f"| {' | '.join([name, *by_kind, paid(trials), str(caught), right])} |", flush=True)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """While it lasts, repositories are prepared in it, and the own function can be imported."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, REWARDBOX_REPOSITORIES=f"{folder}/cache"),
        mock.patch.object(sys, "path", [*sys.path, str(TASKS)]),
    ):
        yield Path(folder)


def print_table() -> None:
    everything: list[Trial] = []
    rights, skipped = [], []
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    with scratch_folder() as scratch:
        for family in FAMILIES:
            try:
                trials, passed = measure(family, scratch)
            except Unavailable as cause:
                skipped.append(f"Skipped: {family.name}: {cause}")
                continue
            print_row(family.name, trials, "passed" if passed else "FAILED")
            everything += trials
            rights.append(passed)
    print_row("All", everything, f"{sum(rights)} of {len(rights)}")
    print("", *skipped, *(trial for trial in everything if trial.is_paid), sep="\n")
