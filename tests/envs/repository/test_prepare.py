"""Which tasks `rewardbox prepare` makes ready, and what it leaves in the cache."""

import functools
import json
import os
import signal
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import InvalidTask, environment_from_row, load_tasks
from rewardbox_envs.datasets.swe_bench import reversed_diff
from rewardbox_envs.patch import PatchTask, apply_edits
from rewardbox_envs.repository import cache
from support import REWARDBOX, wait_until, write_jsonl
from support.repository import BUG, FILES, FIX, HARMLESS, MENDED, RIGHT, SOURCE, edit

pytestmark = pytest.mark.slow

UNITTESTS = """\
import unittest
from tally import stats

class Mean(unittest.TestCase):
    def test_pair(self):
        with self.subTest():
            self.assertEqual(stats.mean([1, 2]), 1.5)

    def test_one(self):
        "One number is its own mean."
        self.assertEqual(stats.mean([1]), 1)
"""


def test_an_unprepared_task_names_the_command(scorer, project):
    task = environment_from_row(project.row(version="9.9"))
    result = scorer.run(task, RIGHT)
    assert result.score is None and "run `rewardbox prepare" in result.feedback
    with pytest.raises(InvalidTask, match="rewardbox prepare"):
        _ = task.prompt


def test_unusable_tasks_are_listed_with_their_causes(scorer, project, task, tmp_path, capsys):
    def test(body):
        return f"\n\ndef test_mean(pair):\n    {body}\n"

    after_another = "assert 'multiprocessing.pool' in sys.modules or stats.mean(pair) == 1.5"
    rows = {
        "its tests pass without": project.row(test=test(after_another)),
        "pass without the real change": project.row(test=test("pass")),
        "failing with the real change": project.row(test=test("assert stats.mean(pair) == 2")),
        "skipped with the real change": project.row(test=test("pytest.importorskip('absent')")),
        "not run with the real change": project.row(PASS_TO_PASS=["tests/test_stats.py::gone"]),
        "lacks the commit": project.row(base_commit="0" * 40),
        "applying test_patch failed": project.row(
            test_patch=task.test_patch.replace(" pass", " x")
        ),
    }
    named = [row | {"instance_id": str(n)} for n, row in enumerate(rows.values())]
    assert project.prepare(write_jsonl(tmp_path / "rows.jsonl", named)) == 1
    printed = capsys.readouterr()
    assert "runs each project's build" in printed.err and "0 of 7 tasks are ready" in printed.out
    assert all(cause in line for cause, line in zip(rows, printed.out.split("\n"), strict=False))
    assert scorer.run(environment_from_row(named[2]), RIGHT).score is None


def test_a_flaky_test_makes_its_task_unusable(project, task, tmp_path, capsys):
    """Only an unconfined test can count its own runs."""
    counts = f"open({str(tmp_path / 'runs')!r}, 'a')"
    flaky = f"\n\ndef test_mean(pair):\n    file = {counts}\n    file.write('x')\n"
    flaky += "    assert stats.mean(pair) == 1.5 and file.tell() == 1\n"
    rows = write_jsonl(tmp_path / "rows.jsonl", [project.row(test=flaky)])
    assert project.prepare(rows, "--isolation=none") == 1
    assert f"{MENDED} is flaky" in capsys.readouterr().out


def test_other_layouts_and_runners(scorer, project, task, tmp_path):
    unlisted = project.row("found", FAIL_TO_PASS=[], PASS_TO_PASS=[])
    on_unittest = project.row(
        "unittest",
        test_patch=project.diff({"tests/test_mean.py": UNITTESTS}),
        test_command="unittest",
        FAIL_TO_PASS=["test_pair (tests.test_mean.Mean)"],
        PASS_TO_PASS=["One number is its own mean."],
    )
    bare = project.row("bare", FAIL_TO_PASS=["test_mean"], PASS_TO_PASS=["test_total"])
    rows = write_jsonl(tmp_path / "rows.jsonl", [unlisted, on_unittest, bare])
    assert project.prepare(rows, "--out", tmp_path / "ready.jsonl") == 0
    tasks = load_tasks(tmp_path / "ready.jsonl")
    results = [scorer.run_batch(tasks[name], [RIGHT, HARMLESS]).results for name in tasks]
    assert [(right.score, wrong.score) for right, wrong in results] == [(1, 0)] * 3
    assert [len(right.cases) for right, _ in results] == [4, 2, 2]
    assert len(list((cache.root() / "environments").iterdir())) == 1
    trees = [cache.task_folder(tasks[name].cache_key) / "tree" for name in tasks]
    for pattern in (SOURCE, "src/tally/__pycache__/stats.*"):
        assert len({next(tree.glob(pattern)).stat().st_ino for tree in trees}) == 1


def test_a_row_of_swe_smith_has_its_bug_put_in(scorer, project, tmp_path):
    total = "    return sum(values)\n"
    row = {
        "instance_id": "smith",
        "repo": f"swesmith/ada__tally.{project.head[:8]}",
        "patch": project.diff({SOURCE: FILES[SOURCE].replace(total, "    return 0\n")}),
        "FAIL_TO_PASS": ["tests/test_stats.py::test_total[a b]"],
        "PASS_TO_PASS": [],
        "problem_statement": "Totals are 0.",
    }
    assert project.prepare(write_jsonl(tmp_path / "rows.jsonl", [row])) == 0
    task = environment_from_row(row)
    assert "return 0" in task.prompt
    replies = [task.reference, edit(SOURCE, "    return 0\n", total), HARMLESS]
    assert scorer.run_batch(task, replies).scores == [1, 1, 0]


def test_similarity_needs_no_environment_and_then_no_cache(scorer, project, tmp_path, monkeypatch):
    monkeypatch.setenv("REWARDBOX_REPOSITORIES", str(tmp_path / "cache"))
    rows, out = write_jsonl(tmp_path / "rows.jsonl", [project.row()]), tmp_path / "ready.jsonl"
    assert project.prepare(rows, "--set=reward=similarity", "--out", out) == 0
    assert not (tmp_path / "cache/environments").exists()
    monkeypatch.setenv("REWARDBOX_REPOSITORIES", str(tmp_path / "absent"))
    task = load_tasks(out)["tally-1"]
    assert BUG in task.prompt and scorer.run(task, edit(SOURCE, BUG, FIX)).score == 1


def test_a_failed_try_keeps_a_ready_task_and_again_repairs_one(scorer, project, task, capsys):
    rows = project.folder.with_name("rows.jsonl")
    assert project.prepare(rows, "--require", "not a requirement") == 1
    assert "stays as it was" in capsys.readouterr().out
    environment = cache.environment_folder(cache.read_entry(task.cache_key).setting.name)
    [broken] = environment.glob("lib/*/site-packages/pluggy/__init__.py")
    broken.unlink()
    assert scorer.run(task.replace(name="broken"), RIGHT).score is None
    assert project.prepare(rows, "--again") == 0
    assert scorer.run(task.replace(name="mended"), RIGHT).passed


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--only=typo", "no task's id holds"), ("--python=/no/python", "no interpreter")],
)
def test_a_bad_option_is_refused_at_once(project, task, capsys, option, cause):
    assert project.prepare(project.folder.with_name("rows.jsonl"), "--only=tally", option) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("number", "thread"), [(signal.SIGINT, 0), (signal.SIGINT, 1), (signal.SIGKILL, 0)]
)
def test_an_interrupted_run_leaves_no_entry_and_the_next_resumes(
    project, task, tmp_path, number, thread
):
    slow = f"\n\ndef test_mean(pair):\n    assert stats.mean(pair) == 1.5  # {number} {thread}\n"
    rows = write_jsonl(tmp_path / "rows.jsonl", [project.row(), project.row("new", test=slow)])
    done = cache.task_folder(task.cache_key) / "entry.json"
    entries, written = set((cache.root() / "tasks").iterdir()), done.stat().st_mtime_ns
    # A run in the background inherits an order to ignore Ctrl-C.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [REWARDBOX, "prepare", rows, *project.options()]
    with subprocess.Popen(command, preexec_fn=heed) as process:
        wait_until(lambda: any(cache.root().glob("partial/*/project/tests/__pycache__")))
        # Any thread may be handed a process's signal. Linux tries the one that is named first.
        os.kill(int(os.listdir(f"/proc/{process.pid}/task")[thread]), number)
    assert process.returncode and set((cache.root() / "tasks").iterdir()) == entries
    assert project.prepare(rows) == 0
    assert done.stat().st_mtime_ns == written and not (cache.root() / "partial").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"repo": "../elsewhere"}, "repo"),
        ({"base_commit": "--help"}, "base_commit"),
        ({"patch": ""}, "needs the real change"),
        ({"FAIL_TO_PASS": "[]"}, "any edit would be paid"),
        ({"FAIL_TO_PASS": json.dumps({"a": 1})}, "fail_to_pass: expected a list"),
        ({"test_command": "tox -e py"}, "must start with pytest"),
        (
            {
                "test_patch": "--- /dev/null\n+++ b/tests/pairs.txt\n@@ -0,0 +1 @@\n+1 2\n",
                "FAIL_TO_PASS": ["test_pair (tests.test_mean.Mean)"],
                "PASS_TO_PASS": [],
            },
            "names must give their files",
        ),
    ],
)
def test_a_broken_row_says_why(project, change, cause):
    with pytest.raises(InvalidTask, match=cause):
        environment_from_row(project.row(**change))


LINES = st.lists(st.sampled_from(["a\n", "b\n", "-- x\n", "++ y\n", "@@ -1 +1 @@\n"]), min_size=1)


@given(LINES, LINES)
def test_a_reversed_diff_undoes_the_change(old, new):
    before, after = {"f.py": "".join(old)}, {"f.py": "".join(new)}
    if before != after:
        diff = PatchTask(before_code=before, after_code=after).true_diff()
        assert reversed_diff(reversed_diff(diff)) == diff
        if "@@" not in before["f.py"] + after["f.py"]:
            assert apply_edits(after, reversed_diff(diff)) == before
