"""What a repository task costs beyond its tests, in time and on disk."""

import contextlib
import io
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.report import show
from rewardbox import Scorer, environment_from_row
from rewardbox_envs.repository import cache
from support import write_jsonl
from support.repository import FILES, RIGHT, Project

# With their bytecode, they come to the size of sympy's tree, in about as many files and folders.
MODULES, FOLDERS, FUNCTIONS = 1500, 150, 45
ROUNDS = 9


def filler(number: int) -> str:
    words = f"Part of module {number}. " * 9
    return "".join(f'def f{n}(x):\n    "{n}: {words}"\n    return x\n\n' for n in range(FUNCTIONS))


def megabytes(folder: Path) -> float:
    """A file with several links counts once."""
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) / 1000


def seconds(work: Callable[[], bool]) -> float:
    started = time.perf_counter()
    assert work()
    return time.perf_counter() - started


def prepare(project: Project, row: dict) -> None:
    rows = write_jsonl(project.folder.with_name("rows.jsonl"), [row])
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert project.prepare(rows) == 0


def repositories() -> None:
    with tempfile.TemporaryDirectory() as folder, Scorer(workers=1) as scorer:
        os.environ[cache.VARIABLE] = f"{folder}/cache"
        modules = {f"src/tally/p{n % FOLDERS}/m{n}.py": filler(n) for n in range(MODULES)}
        project = Project(Path(folder, "tally"), FILES | modules)
        prepare(project, row := project.row())
        task, first = environment_from_row(row), megabytes(cache.root())
        tree = cache.task_folder(task.cache_key) / "tree"
        size = megabytes(tree)

        copy = shutil.copytree(tree, Path(folder, "copy"))
        subprocess.run(["git", "apply"], input=task.reference, text=True, cwd=copy, check=True)
        [python] = cache.root().glob("environments/*/bin/python")

        def bare() -> bool:
            command = [python, "-m", "pytest", task.test_files[0]]
            done = subprocess.run(command, cwd=copy, env={"PYTHONPATH": "src"}, capture_output=True)
            return done.returncode == 0

        def ours() -> bool:
            """Twice in a row, so that clearing the first one's tree is counted."""
            return scorer.run_batch(task, [RIGHT, f"Again.\n{RIGHT}"]).passed == 2

        assert ours() and bare()
        pairs = [(seconds(ours) / 2, seconds(bare)) for _ in range(ROUNDS)]
        extra = statistics.median(our - their for our, their in pairs)
        plain = statistics.median(their for _, their in pairs)
        title = f"beyond {plain:.2f} s of tests, on {size:.0f} MB"
        show(title, extra, "s", 0.5, extra < max(0.5, plain / 10))

        project.commit({path: f"{text}# Later.\n" for path, text in list(modules.items())[:15]})
        prepare(project, project.row())
        share = (megabytes(cache.root()) - first) / size
        show("a further task, with 1% of its files changed", share, "of its tree", 0.1, share < 0.1)
        del os.environ[cache.VARIABLE]
