import pickle
from collections import Counter

import pytest

from rewardbox import EnvGroup, RewardFunction, group_advantages
from rewardbox_envs.code import VerifierTask
from rewardbox_openrlhf import make_openrlhf_reward_func
from rewardbox_verl import make_verl_compute_score
from support import ADD, HALF_RIGHT, RIGHT, ROOT

STYLE = VerifierTask(verifier="return {'score': 0.25, 'reward_components': {'style': 0.75}}")
MEMBERS = {
    "add": ADD.replace(reference=RIGHT),
    "set": ROOT / "examples/tasks.jsonl",
    "style": STYLE,
}
GROUP = EnvGroup(MEMBERS)


def test_rows_are_routed_by_task():
    reward = pickle.loads(pickle.dumps(RewardFunction(GROUP)))
    columns = {"task": ["add", "set", "style"], "task_id": [None, "total", None]}
    assert reward([HALF_RIGHT, "print(6)", RIGHT], **columns) == [0.5, 1 / 3, 0.25]
    assert RewardFunction(GROUP, scoring="all")([HALF_RIGHT], task=["add"]) == [0]


def test_other_meanings_of_task_and_id():
    reward = RewardFunction(GROUP)
    assert reward(["print(6)"], task=["Add them up."], task_id=["set/total"]) == [1 / 3]
    assert reward([RIGHT], task=["add"], id=[17]) == [1]


def test_trainers_with_one_label():
    assert make_verl_compute_score(GROUP)("any", "print(6)", "total", {"task": "set"}) == 1 / 3
    assert make_verl_compute_score(GROUP)("any", RIGHT, "", {"task": "add"}) == 1
    reply = make_openrlhf_reward_func(GROUP)(["print(6)", RIGHT], ["", ""], ["set/total", "add"])
    assert reply["rewards"] == [1 / 3, 1]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"task": ["ad"]}, "one of add, set, style"),
        ({}, "one of"),
        ({"task": ["set"]}, "'task_id'"),
    ],
)
def test_a_row_that_names_no_task_is_unscored(columns, cause):
    [result] = RewardFunction(GROUP).call_with_details([RIGHT], **columns).results
    assert result.score is None
    assert cause in result.feedback


def test_every_member_gives_the_same_keys():
    reward = RewardFunction(GROUP)
    assert reward.shaped_rewards([RIGHT] * 3, task=["add", "style", "absent"]) == [
        {"correctness": 1, "efficiency": 1, "style": 0},
        {"correctness": 0.25, "efficiency": 0, "style": 0.75},
        {"correctness": None, "efficiency": None, "style": None},
    ]
    assert reward.shaped_rewards([RIGHT], task=["add"])[0]["style"] == 0


@pytest.mark.framework
def test_the_dataset_follows_the_weights():
    assert Counter(GROUP.to_dataset()["task"]) == {"add": 1, "set": 2, "style": 1}
    group = EnvGroup(MEMBERS, sampling_weights={"add": 3, "set": 1, "style": 0})
    rows = group.to_dataset(40, seed=1).to_dict()
    assert Counter(rows["task_id"]) == {"add": 30, "total": 5, "vowels": 5}
    assert rows == group.to_dataset(40, seed=1).to_dict() != group.to_dataset(40).to_dict()
    assert RewardFunction(group)([RIGHT] * 40, **rows) == RewardFunction()([RIGHT] * 40, **rows)


@pytest.mark.parametrize(
    ("weights", "message"),
    [({"ad": 1}, "name each of add"), ({"add": -1}, "0 or more"), ({"add": 0}, "not all 0")],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        EnvGroup({"add": ADD}, sampling_weights=weights)


def test_advantages():
    assert group_advantages([1, 0, 0, 0, 0]) == pytest.approx([2, -0.5, -0.5, -0.5, -0.5])
    assert group_advantages([1, 0, None, None], 2, normalize=False) == [0.5, -0.5, 0, 0]
    assert group_advantages([0.1 + 0.2, 0.3]) == pytest.approx([0, 0], abs=1e-6)
    assert group_advantages([]) == []
    with pytest.raises(ValueError, match="whole groups of 2"):
        group_advantages([1, 0, 1], 2)
