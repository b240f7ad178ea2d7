"""A small Python project with a history, and a task on it in SWE-bench's layout."""

import json
import os
import sys

from rewardbox.cli import main
from support import block, run

SOURCE = "src/tally/stats.py"
BUG, FIX = "    return sum(values) // len(values)\n", "    return sum(values) / len(values)\n"
FILES = {
    "pyproject.toml": '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
    '[project]\nname = "tally"\nversion = "1.0"\ndescription = "Counts."\n',
    "src/tally/__init__.py": "",
    SOURCE: f"def mean(values):\n{BUG}\n\ndef total(values):\n    return sum(values)\n",
    "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef pair():\n    return [1, 2]\n",
    "tests/test_stats.py": """\
import importlib.metadata
import multiprocessing
import subprocess
import sys

import pytest

from tally import stats


@pytest.mark.parametrize("words", ["a b", "a c"])
def test_total(pair, words):
    assert stats.total(pair) == 3


def test_children():
    assert importlib.metadata.version("tally") == "1.0"
    subprocess.run([sys.executable, "-c", "import tally"], check=True)
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run(["sleep", "30"], timeout=0.05)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(stats.total, [[1]]) == [1]


@pytest.mark.skip
def test_on_windows():
    pass
""",
}
NEW_TEST = "\n\ndef test_mean(pair):\n    assert stats.mean(pair) == 1.5\n"
MENDED = "tests/test_stats.py::test_mean"
KEPT = [f"tests/test_stats.py::{n}" for n in ("test_total[a", "test_children", "test_on_windows")]


class Project:
    def __init__(self, folder, files=FILES):
        self.folder = folder
        run("git", "init", folder)
        self.commit(files)

    def git(self, *arguments):
        identity = "-c", "user.name=Ada", "-c", "user.email=ada@example.invalid"
        done = run("git", "-C", self.folder, *identity, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "-A")

    def commit(self, files):
        self.write(files)
        self.git("commit", "--no-gpg-sign", "--allow-empty", "-m", "Change")

    @property
    def head(self):
        return self.git("rev-parse", "HEAD").strip()

    def diff(self, files):
        self.write(files)
        diff = self.git("diff", "--cached")
        self.git("reset", "--hard")
        return diff

    def row(self, name="tally-1", test=NEW_TEST, **changes):
        return {
            "instance_id": name,
            "repo": f"ada/{self.folder.name}",
            "base_commit": self.head,
            "version": "1.0",
            "problem_statement": "The mean of 1 and 2 comes out as 1.",
            "patch": self.diff({SOURCE: FILES[SOURCE].replace(BUG, FIX)}),
            "test_patch": self.diff({"tests/test_stats.py": FILES["tests/test_stats.py"] + test}),
            "FAIL_TO_PASS": json.dumps([MENDED]),
            "PASS_TO_PASS": json.dumps([*KEPT, "[100%]", "test_inner.py::test_hello"]),
        } | changes

    def options(self):
        os.environ["UV_PYTHON_DOWNLOADS"] = "never"
        return ["--clones", str(self.folder), "--python", os.path.realpath(sys.executable)]

    def prepare(self, tasks, *options):
        return main(["prepare", str(tasks), *self.options(), *map(str, options)])


def edit(path, search, replace):
    return f"### {path}\n{block(search, replace)}"


RIGHT = edit(SOURCE, BUG, FIX)
HARMLESS = edit(SOURCE, BUG, f"    # Later.\n{BUG}")
