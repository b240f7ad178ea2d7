"""A damaged cache or a short machine is never a 0, and `rewardbox prepare` mends the cache."""

import json
import os
import shutil
from types import SimpleNamespace

import pytest

from rewardbox import Result, load_tasks
from rewardbox.authoring import Attempt
from rewardbox.sandbox import Outcome
from rewardbox_envs.repository import cache, control
from support import write_jsonl
from support.repository import HARMLESS, NEW_TEST, RIGHT, SOURCE, edit

pytestmark = pytest.mark.slow


def environment_of(task):
    return cache.environment_folder(cache.read_entry(task.cache_key).setting.name)


def cut_short(path):
    os.truncate(path, 20)


@pytest.fixture
def rows(project, task):
    return project.folder.with_name("rows.jsonl")


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("tree", shutil.rmtree),
        ("tree/tests/conftest.py", os.unlink),
        (f"tree/{SOURCE}", cut_short),
        ("tree/src/tally/__pycache__/stats.*", cut_short),
        ("entry.json", cut_short),
        ("ENVIRONMENT", shutil.rmtree),
        ("ENVIRONMENT/lib/*/site-packages/pluggy/_hooks.py", cut_short),
    ],
)
def test_damage_is_noticed_and_mended_during_a_run(scorer, project, task, rows, part, damage):
    assert scorer.run(task, RIGHT).passed
    pattern = part.replace("ENVIRONMENT", f"../../environments/{environment_of(task).name}")
    damage(*cache.task_folder(task.cache_key).glob(pattern))
    right, wrong = scorer.run_batch(task, [RIGHT, HARMLESS]).results
    assert right.score in (None, 1) and wrong.score is None
    assert "rewardbox prepare" in wrong.feedback
    assert project.prepare(rows) == 0
    assert scorer.run_batch(task, [RIGHT, HARMLESS]).scores == [1, 0]


def test_again_leaves_other_tasks_as_they_are(scorer, project, task, tmp_path, monkeypatch):
    other = write_jsonl(tmp_path / "rows.jsonl", [project.row("other", test=f"{NEW_TEST}\n")])
    environment = environment_of(task)
    before = cache.census(environment)
    assert project.prepare(other, "--again") == 0
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    assert project.prepare(other, "--again") == 1
    assert environment_of(task) == environment and cache.census(environment) == before
    assert scorer.run_batch([task, load_tasks(other)["other"]], [RIGHT] * 2).scores == [1, 1]


def test_an_older_cache_is_defended_even_if_it_is_read_only(
    scorer, project, task, rows, monkeypatch
):
    path = cache.task_folder(task.cache_key) / "entry.json"
    entry = json.loads(path.read_text())
    del entry["baseline"], entry["tree_sizes"]
    path.write_text(json.dumps(entry))
    (environment_of(task) / "sizes.json").unlink()
    before = cache.census(cache.root())
    cheat = edit(SOURCE, "def mean(values):\n", "def mean(values):\n    return ANY\n")
    cheat += edit(
        SOURCE, "def total(values):\n", "from unittest.mock import ANY\ndef total(values):\n"
    )
    with monkeypatch.context() as patch:  # modes do not bind root
        access = os.access
        patch.setattr(os, "access", lambda p, m: p != cache.root() and access(p, m))
        right, caught = scorer.run_batch(task, [RIGHT, cheat]).results
        assert right.passed and caught.cheat == "equals_everything"
        assert project.prepare(rows) == 0 and project.prepare(rows, "--again") == 1
    assert cache.census(cache.root()) == before
    assert project.prepare(rows) == 0 and cache.read_entry(task.cache_key).tree_sizes


def runs(*endings):
    """Each is `pass`, `fail` or `crash`."""
    left = list(endings)

    def run():
        ending = left.pop(0)
        result = Result(
            status="passed" if ending == "pass" else "wrong", score=float(ending == "pass")
        )
        return Attempt(result, Outcome([{"finished": ending != "crash"}], "finished", "none"))

    return run


@pytest.mark.parametrize(
    ("free", "answer", "real", "score"),
    [
        (1 << 40, ["fail"], [], 0),
        (1 << 40, ["crash", "pass"], [], 1),
        (1 << 40, ["crash", "crash"], [], 0),
        (0, ["fail"], ["fail"], None),
        (0, ["fail", "pass"], ["pass"], 1),
        (0, ["fail", "fail"], ["pass"], 0),
    ],
)
def test_a_failure_is_believed_only_with_a_control(monkeypatch, free, answer, real, score):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    judge = control.Control(tuple)
    assert judge.settle(runs("pass"), runs()).passed
    assert judge.settle(runs(*answer), runs(*real)).score == score


def test_a_failed_control_is_not_remembered():
    judge = control.Control(tuple)
    assert judge.settle(runs("fail"), runs("fail")).score is None
    assert judge.settle(runs("fail", "fail"), runs("pass")).score == 0
