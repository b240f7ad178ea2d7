"""A whole run takes too long for a test, so these check its tasks, its summary and its picture."""

import argparse
import json
import random
import re
import sys

import pytest

from support import ROOT, run


@pytest.fixture
def lessons(script):
    return script("learning/lessons.py")["LESSONS"]


@pytest.mark.parametrize(
    "name", ["code", "patches", pytest.param("kernels", marks=pytest.mark.framework)]
)
def test_the_right_reply_passes_and_another_tasks_reply_does_not(lessons, scorer, name):
    exercises = [*lessons[name].exercises(random.Random(0))][::41]
    tasks = [e.task for e in exercises]
    replies = [lessons[name].as_answer(e.right_reply) for e in exercises]
    assert scorer.run_batch(tasks, replies).passed == len(tasks) > 5
    assert scorer.run_batch(tasks, replies[1:] + replies[:1]).passed == 0


def test_the_warm_up_shows_no_word_of_a_request(lessons):
    def words(prompts):
        return set(re.findall(r"[a-z_]+", " ".join(p.splitlines()[-1] for p in prompts).lower()))

    lesson, rng = lessons["patches"], random.Random(0)
    shown = words(prompt for prompt, _ in lesson.warm_up(rng))
    assert shown and shown.isdisjoint(words(e.prompt for e in lesson.exercises(rng)))


@pytest.mark.framework
def test_the_kernel_lesson_pays_more_for_a_better_block(lessons, scorer):
    lesson = lessons["kernels"]
    exercise = next(lesson.exercises(random.Random(0)))
    replies = [exercise.right_reply.replace("1024", block) for block in ("4", "64", "1024")]
    slow, middling, fast = scorer.run_batch(exercise.task, [*map(lesson.as_answer, replies)]).scores
    assert 1 <= slow < middling < fast


@pytest.mark.framework
def test_a_run_writes_a_summary_with_the_keys_of_its_version(script, tiny, tmp_path, monkeypatch):
    main = script("learning/train.py")["main"]
    monkeypatch.setitem(main.__globals__, "MODEL", str(tiny))
    main(
        argparse.Namespace(lesson="patches", steps=1, held_out=2, seed=0, bf16=False, out=tmp_path)
    )
    new = json.loads((tmp_path / "summary.json").read_text())
    old = json.loads((ROOT / "tests/released/v1_additions/summary.json").read_text())
    assert new["version"] == old["version"] and new.keys() >= old.keys()
    assert ([*new["held_out"]], len(new["last_replies"])) == (["0", "1"], 2)


@pytest.mark.framework
def test_a_stored_summary_is_drawn(tmp_path):
    picture = tmp_path / "curve.png"
    done = run(
        sys.executable,
        ROOT / "benchmarks/learning.py",
        picture,
        ROOT / "tests/released/v1_additions",
    )
    assert done.returncode == 0, done.stderr
    assert picture.read_bytes().startswith(b"\x89PNG")
