import warnings

import pytest

from rewardbox import EnvGroup, InvalidTask, RewardFunction, load_environment, load_tasks
from support import ADD, ADD_TESTS, EXAMPLES, HALF_RIGHT, PATCH, REWARDBOX, RIGHT, block, run

EDIT = block("x = 1\n", "x = 2\n")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("env", "row"),
    [
        ("two_sum", {}),
        (None, {"task_id": ["two_sum"]}),
        (["two_sum", "coin_change"], {"task_id": ["two_sum"]}),
        (EnvGroup({"sums": "two_sum", "add": ADD}), {"task": ["sums"]}),
    ],
)
def test_a_seed_draws_a_built_in_tasks_cases(env, row):
    [found] = RewardFunction(env, seed=7).find_tasks(1, **row)
    assert found == load_environment("two_sum", seed=7) != load_environment("two_sum")


@pytest.mark.parametrize("env", [PATCH, {"p": PATCH}, None])
def test_weights_reach_a_patch(env):
    row = {} if env else {"environment": [PATCH.to_json()]}
    assert RewardFunction(env, weights={"similarity": 0.5})([EDIT], **row) == [0.5]


def test_in_a_mix_weights_are_for_the_kinds_with_those_components():
    reward = RewardFunction(EnvGroup({"add": ADD, "patch": PATCH}), weights={"correctness": 4})
    assert reward([HALF_RIGHT, EDIT], task=["add", "patch"]) == [2, 1]
    both = RewardFunction(reward.lookup.given, weights={"correctness": 4, "similarity": 3})
    assert both([HALF_RIGHT, EDIT], task=["add", "patch"]) == [2, 3]


def test_a_misspelt_weight_is_refused():
    with pytest.raises(InvalidTask, match="not 'corectness'"):
        RewardFunction(ADD, weights={"corectness": 1})


def test_a_rows_seed_wins_over_the_override():
    [found] = RewardFunction(seed=7).find_tasks(1, task_id=["two_sum"], seed=[1])
    assert found == load_environment("two_sum", seed=1)


@pytest.mark.parametrize(
    ("env", "override"),
    [
        (ADD, {"seed": 7}),
        ("two_sum", {"metric": "tokens"}),
        (PATCH, {"weights": {"correctness": 1}}),
        (EXAMPLES / "tasks.jsonl", {"staged": True}),
        (EnvGroup({"add": ADD, "patch": PATCH}), {"staged": True}),
    ],
)
def test_an_override_that_reaches_no_task_warns(env, override):
    with pytest.warns(UserWarning, match=f"`{next(iter(override))}.*` has no effect") as caught:
        RewardFunction(env, **override)
    assert len(caught) == 1


def test_for_rows_that_bring_their_tasks_it_warns_at_the_first_call():
    reward = RewardFunction(metric="tokens", scoring="all")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            reward([RIGHT], test_list=[ADD_TESTS])
    assert ["`metric`" in str(warning.message) for warning in caught] == [True]


def test_a_large_set_is_sampled_from_end_to_end():
    rows = [{"task_id": n, "test_list": ADD_TESTS} for n in range(500)]
    load_tasks([*rows, PATCH.replace(name="last")], metric="tokens")
    with pytest.warns(UserWarning, match="64 sampled tasks"):
        load_tasks(rows, metric="tokens")


def test_the_command_line_warns_in_one_line():
    [warning] = run(REWARDBOX, "list", "two_sum", "--set", "staged=true").stderr.splitlines()
    assert warning.startswith("warning: `staged` has no effect")
