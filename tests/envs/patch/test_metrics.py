import difflib
import random

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rewardbox_envs.patch import PatchTask, patch_reward
from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity import matching, metrics, token_distance
from support import ROOT, block

BEFORE = "def f(x):\n    y = x + 1\n    z = y * 2\n    return z\n"
AFTER = "def f(x):\n    y = abs(x) + 1\n    z = y * scale\n    return z\n"


def on_difflib(metric, before, predicted, after):
    def text(new):
        context = 0 if metric == "lines" else 3
        diff = difflib.unified_diff(before.splitlines(), new.splitlines(), n=context, lineterm="")
        return "\n".join(line for line in list(diff)[2:] if context or line[0] != "@")

    return difflib.SequenceMatcher(None, text(predicted), text(after), metric == "lines").ratio()


texts = st.builds(str.__mul__, st.text("ab c\né漢", max_size=40), st.integers(1, 9))


@given(texts, texts, texts, st.booleans())
def test_the_ratio_is_difflibs(start, a, b, autojunk):
    wanted = difflib.SequenceMatcher(None, start + a, b + start, autojunk).ratio()
    assert matching.ratio(start + a, b + start, Budget(), autojunk=autojunk) == wanted


files = st.lists(st.sampled_from(["a\n", "bc\n", "\n", "--x\n", "++i\n"]), max_size=12).map("".join)


@given(files, files, files, st.sampled_from(["lines", "swe_rl"]))
def test_the_metrics_are_difflibs(before, predicted, after, metric):
    assume(before.strip() and before not in (predicted, after))
    score = patch_reward(block(before, predicted), before, after, metric=metric)
    assert score == on_difflib(metric, before, predicted, after)


@pytest.mark.parametrize("compiled", [matching.CompiledMatcher, difflib.SequenceMatcher])
@pytest.mark.parametrize("metric", ["lines", "swe_rl"])
def test_on_a_file_long_enough_for_autojunk(metric, compiled, monkeypatch):
    monkeypatch.setattr(matching, "CompiledMatcher", compiled)
    before, rng = (ROOT / "LICENSE").read_text(), random.Random(0)
    predicted, after = (
        "".join(x.replace("e", new) if rng.random() < 0.03 else x for x in before.splitlines(True))
        for new in ("E", "ee")
    )
    score = patch_reward(block(before, predicted), before, after, metric=metric)
    assert 0 < score == on_difflib(metric, before, predicted, after) < 1


def plain_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, start=1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(above[j] if x == y else 1 + min(row[j], above[j + 1]))
    return row[-1]


@given(st.lists(st.integers(0, 3), max_size=30), st.lists(st.integers(0, 3), max_size=30))
def test_the_token_distance(a, b):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(token_distance, "_NARROWEST_BAND", 1)
        assert token_distance.distance(a, b, Budget()) == plain_distance(a, b)


def test_tokens_pay_half_an_edit_and_not_a_lazy_one():
    def scores(*edit):
        return [patch_reward(block(*edit), BEFORE, AFTER, metric=m) for m in ("lines", "tokens")]

    touched = "    y = x + 1\n    z = y * 2\n"
    spaces, half = scores(touched, touched.replace("\n", " \n")), scores("x + 1\n", "abs(x) + 1\n")
    assert spaces[0] > half[0]
    assert (spaces[1], half[1]) == (0, 1 - 2 / (3 + 5))
    assert scores("    y = x + 1\n", "y = x + 1\n")[1] == 0


def test_tokens_see_where_a_line_goes():
    reply, before, after = block("c\n", "c\nnew\n"), "a\nb\nc\n", "new\na\nb\nc\n"
    assert [patch_reward(reply, before, after, metric=m) for m in ("lines", "tokens")] == [1, 0]


@pytest.mark.parametrize("metric", ["lines", "swe_rl", "tokens"])
def test_each_file_that_either_side_changes_counts(metric):
    before = {"a.py": "a\n", "b.py": "b\n", "c.py": "c\n"}
    right, stray = "a.py\n" + block("a\n", "x\n"), "c.py\n" + block("c\n", "z\n")
    after = {"a.py": "x\n", "b.py": "y\n"}
    scores = [patch_reward(reply, before, after, metric=metric) for reply in (right, right + stray)]
    assert scores == pytest.approx([2 / 3, 1 / 2] if metric == "tokens" else [1 / 2, 1 / 3])


@pytest.mark.parametrize("metric", metrics.METRICS)
def test_past_the_budget_the_score_is_no_higher_and_says_so(metric, monkeypatch):
    task = PatchTask(before_code=BEFORE, after_code=AFTER, metric=metric)
    half = block("x + 1\n", "abs(x) + 1\n")
    whole = task.judge(half)
    monkeypatch.setattr("rewardbox_envs.patch.budget._WORK", 100)
    cut = task.judge(half)
    assert 0 <= cut.score < whole.score
    assert ["too large" in result.feedback for result in (whole, cut)] == [False, True]
    assert task.judge(block(BEFORE, AFTER)).passed
