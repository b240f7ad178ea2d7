import pytest

from rewardbox import RewardboxError, load_tasks
from rewardbox_trl import (
    make_trl_async_reward_fn,
    make_trl_component_reward_fns,
    make_trl_environment_factory,
    make_trl_reward_fn,
)
from support import ADD, HALF_RIGHT, RIGHT, WRONG
from support.frameworks import through_trl
from support.mixed_rows import WITH_TRLS_NAMES
from support.split_groups import check_trl_in_two_processes


@pytest.mark.parametrize("chat", [True, False])
def test_its_trainer_learns_from_the_reward(chat, tmp_path):
    script = [f"```python\n{RIGHT}```", HALF_RIGHT, WRONG, "No idea."]
    dataset = load_tasks([ADD]).to_dataset(chat=chat)
    log, weights_changed = through_trl(tmp_path, "GRPO", [make_trl_reward_fn()], dataset, script)
    assert log["rewards/rewardbox/mean"] == 0.375
    assert weights_changed


@pytest.mark.timeout(600)
def test_an_unscored_sample_has_no_advantage_in_two_processes(tmp_path):
    check_trl_in_two_processes(tmp_path)


def test_columns_whose_names_it_reads_reach_a_second_reward(tmp_path):
    def second(original_label, original_image, **columns):
        labels = {*original_label, *columns.get("label", ())} - {None}
        assert (labels, set(original_image)) == ({"easy", "short"}, {"python:3.12", None})
        return [1.0] * len(original_label)

    dataset = load_tasks(WITH_TRLS_NAMES).to_dataset()
    log, _ = through_trl(tmp_path, "GRPO", [make_trl_reward_fn(), second], dataset, [RIGHT, WRONG])
    assert (log["rewards/rewardbox/mean"], log["rewards/second/mean"]) == (0.5, 1)


def test_each_component_is_a_reward(tmp_path):
    dataset = load_tasks([ADD.replace(reference=RIGHT)]).to_dataset()
    rewards = make_trl_component_reward_fns()
    log, _ = through_trl(tmp_path, "GRPO", rewards, dataset, [RIGHT, HALF_RIGHT])
    assert log["rewards/rewardbox_correctness/mean"] == 0.75
    assert log["rewards/rewardbox_efficiency/mean"] == 0.5


@pytest.mark.parametrize("make", [make_trl_async_reward_fn, make_trl_environment_factory])
def test_what_it_cannot_run_is_refused(make):
    with pytest.raises(RewardboxError, match='pip install "trl>='):
        make(ADD)
