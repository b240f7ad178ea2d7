import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox.scoring import helpers
from rewardbox_envs.patch import PatchTask, patch_reward
from rewardbox_envs.patch.similarity import python_files
from support import block

TOUCHED = "    y = x + 1\n    z = y * 2\n"
RIGHT = "    y = abs(x) + 1\n    z = y * scale\n"
BEFORE, AFTER = (f"def f(x):\n{lines}    return z\n" for lines in (TOUCHED, RIGHT))


def score(lines, path="f.py", metric="blend", before=BEFORE, after=AFTER):
    task = PatchTask(before_code=before, after_code=after, path=path, metric=metric)
    return task.judge(block(TOUCHED, lines)).score


def test_the_formula():
    half = "    y = abs(x) + 1\n    z = y * 2\n"
    in_lines, words = 2 * 8 / (8 + 13), 2 * 1 / (1 + 2)
    wanted = score(half, metric="swe_rl") * math.sqrt(in_lines) * (0.25 + 0.75 * words)
    assert score(half) == pytest.approx(wanted)


@pytest.mark.parametrize("path", ["f.py", ""])
@pytest.mark.parametrize(
    "lazy",
    ["", "    pass\n", TOUCHED.replace("\n", " \n"), TOUCHED.replace("\n", "  # abs(scale)\n")],
)
def test_an_edit_that_knows_only_the_place_gets_nothing(lazy, path):
    assert score(lazy, path) == 0 < score(lazy, path, "swe_rl")


def test_a_fix_in_other_words_is_paid_for_its_place():
    other = "    y = x + 1\n    z = y * factor\n"
    elsewhere = patch_reward(
        block("return z\n", "return z * factor\n"), BEFORE, AFTER, metric="blend"
    )
    assert score(RIGHT) == 1 > score(other) > 0
    assert score("    y = fabs(x) + 1\n    z = y * factor\n") > elsewhere


def test_deletions_and_comments_are_paid_where_they_are_the_real_change():
    assert score("    y = x + 1\n", after=BEFORE.replace(TOUCHED, "")) > 0.5
    noted = BEFORE.replace("+ 1", "+ 1  # never below one")
    assert 0.3 < score(TOUCHED.replace("+ 1", "+ 1  # never below 1"), after=noted) < 1


def test_python_that_no_longer_compiles_gets_a_tenth():
    broken = RIGHT.replace("(x)", "(x")
    assert score(broken) == score(broken, "") == pytest.approx(score(broken, "f.txt") / 10)
    assert score(broken) > 0


@pytest.mark.parametrize("old", [("print 1\n", "print 1\n"), ("print 1\n", ""), ("", "print 1\n")])
def test_a_file_that_was_or_becomes_invalid_need_not_compile(old):
    code = {"before": BEFORE + old[0], "after": AFTER + old[1]}
    broken = RIGHT.replace("(x)", "(x")
    assert score(broken, **code) == score(broken, "f.txt", **code) > 0


def test_text_that_the_compiler_cannot_bear_is_only_invalid():
    hostile = ["(" * 100_000, "-" * 100_000 + "1", "a" + ".b" * 100_000, "\0", "'\ud800'"]
    assert python_files._valid([*hostile, "x = '\\d'"]) == [False] * len(hostile) + [True]


def test_a_text_that_takes_too_long_is_invalid():
    # The compiler copies a `finally` clause, so each level doubles its work.
    levels = "".join(f"{' ' * depth}try: pass\n{' ' * depth}finally:\n" for depth in range(19))
    slow = levels + " " * 19 + "x = f(1, 2);" * 200
    assert python_files._valid(["x", slow, "x"]) == [True, False, False]


def test_a_check_that_cannot_run_is_not_the_answers_fault(scorer, monkeypatch, tmp_path):
    monkeypatch.setattr(helpers._helpers, "borrow", lambda: None)  # a helper has the real check
    monkeypatch.setattr(python_files, "_CHECK", tmp_path / "absent.py")
    task = PatchTask(before_code=BEFORE, after_code=AFTER, path="f.py", metric="blend")
    assert scorer.run(task, block("x + 1\n", "abs(x) + 1\n")).status == "unscored"


@given(st.lists(st.text("#'\"\\\na ", max_size=6), max_size=4), st.text("#'\"\\a ", max_size=6))
def test_comments_go_and_strings_stay(strings, comment):
    lines = [f"x = {string!r}, '''\n#{len(string)}''' " for string in strings]
    commented = "".join(f"{line}#{comment}\n" for line in lines)
    assert python_files.without_comments(commented) == "".join(f"{line}\n" for line in lines)
