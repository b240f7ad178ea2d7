import asyncio
import pickle
import warnings

import numpy as np
import pytest

from rewardbox import AsyncRewardFunction, RewardFunction, TooManyUnscored, load_tasks
from support import ADD, ADD_TESTS, HALF_RIGHT, RIGHT, WRONG

ROWS = [
    {"task_id": 1, "test_list": ADD_TESTS},
    {"task_id": 2, "test_list": ["assert add(1, 1) == 0"]},
]


def test_one_task():
    reward = RewardFunction(ADD, max_parallel=8)
    assert reward([RIGHT, HALF_RIGHT], step=3, anything=object()) == [1, 0.5]
    assert reward.call_with_details([WRONG]).results[0].status == "wrong"
    assert reward.shaped_rewards([HALF_RIGHT, ""]) == [{"correctness": 0.5}, {"correctness": 0}]
    assert reward.per_test_rewards([HALF_RIGHT]) == [{"test_0": 0, "test_1": 1, "overall": 0.5}]


def test_the_async_form_agrees():
    sync, awaited = RewardFunction(ADD), AsyncRewardFunction(ADD)
    for method in ("__call__", "call_with_details", "shaped_rewards", "per_test_rewards"):
        wanted = getattr(sync, method)([RIGHT, HALF_RIGHT])
        assert asyncio.run(getattr(awaited, method)([RIGHT, HALF_RIGHT])) == wanted


def test_task_id_picks_from_a_set():
    reward = RewardFunction(load_tasks(ROWS))
    assert reward([WRONG] * 3, task_id=np.array([1, 2, 3])) == [0, 1, None]
    assert "needs a 'task_id'" in reward.call_with_details([WRONG]).results[0].feedback


def test_each_row_may_carry_its_task():
    tests = [row["test_list"] for row in ROWS]
    assert RewardFunction()([WRONG, WRONG], test_list=tests, input_output=[None, None]) == [0, 1]


def test_a_group_builds_its_row_once():
    first, second = RewardFunction().find_tasks(2, test_list=[list(ADD_TESTS), list(ADD_TESTS)])
    assert first is second


def test_no_task_at_all_is_a_mistake():
    with pytest.raises(TypeError, match="pass `env`"):
        RewardFunction()([RIGHT])


@pytest.mark.parametrize("env", [ADD, {1: ADD}, None])
def test_overrides_reach_every_kind_of_task(env):
    columns = {} if env else {"test_list": [ADD_TESTS]}
    assert RewardFunction(env, scoring="all")([HALF_RIGHT], **columns) == [0]


def test_a_misspelt_option_is_refused_at_once():
    with pytest.raises(TypeError, match="Did you mean 'timeout'"):
        RewardFunction(timeuot=1)


def test_a_bad_value_is_refused_at_once():
    with pytest.raises(ValueError, match="timeout: Input should be greater than 0"):
        RewardFunction(timeout=-1)


def test_an_override_is_for_the_kinds_that_have_it():
    reward = RewardFunction(shared_process=True)
    rows = {
        "test_list": [ADD_TESTS, None],
        "input_output": [None, {"inputs": [""], "outputs": [""]}],
    }
    results = reward.call_with_details([RIGHT] * 2, environment=["python"] * 2, **rows).results
    assert [(result.passed, result.forgeable) for result in results] == [
        (True, True),
        (True, False),
    ]


def test_ignored_tests_warn_once():
    reward = RewardFunction(ADD)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        reward([RIGHT], environment=[ADD.to_json()], prompt=["Add."])
        assert not caught
        for _ in range(2):
            reward([RIGHT], test_list=[["assert add(1, 1) == 0"]])
    assert ["carry their own tests" in str(warning.message) for warning in caught] == [True]


def test_unscored_gets_the_chosen_value_and_is_logged_once(caplog):
    reward = RewardFunction(unscored_reward=-0.5)
    assert reward([RIGHT] * 2, test_list=[["assert ("]] * 2) == [-0.5, -0.5]
    assert caplog.text.count("not valid Python") == 1


def test_too_many_unscored_raise_but_one_group_does_not():
    reward = RewardFunction(load_tasks(ROWS))
    reward([RIGHT] * 16, task_id=[9] * 16)
    with pytest.raises(TooManyUnscored, match=r"32 of the last 32.*no task '9'"):
        reward([RIGHT] * 16, task_id=[9] * 16)


def test_a_call_that_is_larger_than_the_window_counts_whole():
    with pytest.raises(TooManyUnscored, match="3000 of the last 4000"):
        RewardFunction(load_tasks(ROWS))([""] * 4000, task_id=[9] * 3000 + [1] * 1000)


def test_the_end_of_a_large_call_is_not_held_against_the_next():
    reward = RewardFunction(load_tasks(ROWS))
    reward([""] * 4000, task_id=[1] * 3850 + [9] * 150)
    assert reward([""] * 8, task_id=[9] + [1] * 7).count(None) == 1


def test_a_low_rate_of_unscored_never_raises():
    reward = RewardFunction(load_tasks(ROWS))
    for _ in range(30):
        assert reward([""] * 100, task_id=[9] * 5 + [1] * 95).count(None) == 5


@pytest.mark.parametrize("env", [ADD, load_tasks(ROWS), None])
def test_pickles_after_use(env):
    reward, columns = RewardFunction(env), {"task_id": [1]} if env else {"test_list": [ADD_TESTS]}
    assert reward([RIGHT], **columns) == [1]
    assert pickle.loads(pickle.dumps(reward))([RIGHT], **columns) == [1]


def test_names():
    assert RewardFunction("coin_change").__name__ == "rewardbox_coin_change"
    assert RewardFunction(name="tests").__name__ == "tests"
