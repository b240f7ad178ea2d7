"""ms-swift's own trainer, from its command line. Only what the model writes is scripted."""

import math
from collections import defaultdict

import pytest

from rewardbox import RewardboxError, RewardFunction, Scorer
from rewardbox_swift.rewards import SwiftReward
from support import ADD, APPEND, HALF_RIGHT, NOTES, RIGHT, WRONG, read_jsonl, write_jsonl
from support.frameworks import export, through_swift
from support.strangers import PURSE

SUM = ADD.replace(task="Add two numbers.")


@pytest.mark.framework
def test_episodes_beside_rows_for_another_reward(tmp_path, strangers_kinds):
    maths = {"task_id": "sum", "question": "Six times seven?", "answer": "42"}
    rows = [
        SUM.model_dump(mode="json"),
        NOTES.model_dump(mode="json"),
        PURSE.model_dump(mode="json"),
        maths,
        {"question": "Rhyme."},
    ]
    dataset = export(write_jsonl(tmp_path / "mix.jsonl", rows), "swift", tmp_path / "swift.jsonl")
    script = {
        SUM.prompt: [[WRONG, RIGHT], [HALF_RIGHT, HALF_RIGHT]],
        NOTES.prompt: [[APPEND, APPEND], [APPEND, "pass"]],
        PURSE.prompt: [["3", "1"], ["1", "1"]],
        maths["question"]: [[r"\boxed{42}"], [r"\boxed{1}", r"\boxed{2}"]],
        "Rhyme.": [["Time."], ["Lime."]],
    }
    flags = "--multi_turn_scheduler", "rewardbox", "--max_turns", 2
    rewards, said = defaultdict(list), {}
    for rollout in through_swift(tmp_path, dataset, script, *flags):
        prompt = next(prompt for prompt in script if rollout["said"][0].startswith(prompt))
        rewards[prompt].append(rollout["reward"])
        said.setdefault(prompt, rollout["said"])

    assert all(map(math.isnan, rewards.pop("Rhyme.")))
    assert rewards.pop(PURSE.prompt) == [1, 0.5]
    assert rewards == {SUM.prompt: [1, 0.5], NOTES.prompt: [1, 0.5], maths["question"]: [1, 0]}
    assert "0 of 2 cases passed" in said[SUM.prompt][1]
    assert said[NOTES.prompt] == [f"{NOTES.prompt}\n\nThe folder is empty.", "wrote"]
    assert sum(len(read_jsonl(file)) for file in (tmp_path / "log").iterdir()) == 8


def call(reward, completions, **columns):
    """With the keywords that `compute_rewards_per_func` gives."""
    chats = [
        [{"role": "user", "content": "Six times seven?"}, {"role": "assistant", "content": text}]
        for text in completions
    ]
    count = len(completions)
    own = {"prompt_id": ["prompt_0"] * count, "rollout_infos": [{}] * count, "trainer_state": None}
    return SwiftReward(reward)(completions, messages=chats, **own | columns)


def test_a_maths_row_is_scored_although_its_question_is_now_a_message():
    assert call(RewardFunction(), [r"\boxed{42}", r"\boxed{4}"], solution=["42"] * 2) == [1, 0]


@pytest.mark.parametrize(("fixed", "wanted"), [(None, 0.75), (-1, -1)])
def test_an_unscored_completion_gets_its_groups_mean(fixed, wanted):
    breaks_on_boom = Scorer(extractor=lambda text, env: 1 / 0 if text == "boom" else text)
    reward = RewardFunction(ADD, breaks_on_boom, unscored_reward=fixed)
    assert call(reward, [RIGHT, HALF_RIGHT, "boom"]) == [1, 0.5, wanted]


def test_an_episode_counts_only_for_the_reward_whose_scheduler_played_it(scorer):
    played = {"reply": HALF_RIGHT, "result": scorer.run(ADD, HALF_RIGHT).model_dump_json()}
    infos = [{"shares_episode": played}]
    assert call(RewardFunction(ADD, name="shares"), ["?"], rollout_infos=infos) == [0.5]
    strict = RewardFunction(ADD, name="strict", scoring="all")
    assert call(strict, [HALF_RIGHT], rollout_infos=infos) == [0]


def test_a_scheduler_that_saw_no_task_where_there_is_one_names_the_flag():
    columns = {"environment": [ADD.to_json()], "rollout_infos": [{"rewardbox_episode": {}}]}
    with pytest.raises(RewardboxError, match="vllm_server_pass_dataset"):
        call(RewardFunction(), [RIGHT], **columns)
