import pytest

from rewardbox import Result
from rewardbox_envs.code import FunctionTask
from support import ADD, RIGHT, WRONG


@pytest.fixture
def need_scoring(script):
    return script("preflight.py")["need_scoring"]


def test_a_reference_that_scores_but_does_not_pass_stops_the_recipe(need_scoring):
    with pytest.raises(SystemExit, match=r"(?s)reference of add got `wrong`.*rewardbox doctor"):
        need_scoring([ADD.replace(reference=WRONG)])


def test_one_wrong_reference_among_right_ones_does_not(need_scoring):
    need_scoring({"a": ADD.replace(reference=WRONG), "b": ADD.replace(reference=RIGHT)})


def test_each_kind_must_pass(need_scoring):
    cases = [{"args": [2, 3], "expected": 5}]
    other_kind = FunctionTask(entry_point="add", cases=cases, reference=WRONG)
    with pytest.raises(SystemExit, match="No known-good answer passed"):
        need_scoring({"a": ADD.replace(reference=RIGHT), "b": other_kind})


def test_with_no_reference_a_built_in_task_must_pass(need_scoring, monkeypatch):
    need_scoring([ADD])
    always_zero = Result(status="error", score=0, feedback="a planted fault")
    monkeypatch.setattr(FunctionTask, "judge", lambda *_: always_zero)
    with pytest.raises(SystemExit, match="coin_change got `error`: a planted fault"):
        need_scoring([ADD])


@pytest.mark.parametrize(
    "row", [{"test_list": ["assert ("]}, {"test_list": ["assert f()"], "test_setup_code": "1 / 0"}]
)
def test_broken_tasks_stop_the_recipe(row, need_scoring):
    with pytest.raises(SystemExit, match="cannot be scored"):
        need_scoring([row])


def test_a_reward_that_pays_a_wrong_answer_stops_a_smoke_run(script, capsys):
    rehearse = script("rehearsal.py")["rehearse"]
    with pytest.raises(SystemExit, match="does not tell them apart"):
        rehearse([ADD.replace(reference=RIGHT)], lambda env, reply: float("def" in reply))
    assert "a wrong answer   1.00" in capsys.readouterr().out
