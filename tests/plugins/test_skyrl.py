"""The environment, as skyrl-gym makes it."""

import json

import pytest

from rewardbox_envs.patch import PatchTask
from support import ADD, APPEND, EXAMPLES, HALF_RIGHT, NOTES, RIGHT, WRONG, block, read_jsonl
from support.frameworks import export, skyrl_env, through_skyrl
from support.strangers import PURSE, RIDDLE

pytestmark = pytest.mark.framework


@pytest.fixture
def row_of(tmp_path):
    def row_of(env):
        (tmp_path / "task.jsonl").write_text(env.replace(task=env.task or "Do it.").to_json())
        return read_jsonl(export(tmp_path / "task.jsonl", "skyrl", tmp_path / "rows.jsonl"))[0]

    return row_of


@pytest.mark.parametrize(
    ("env", "replies", "reward", "feedback"),
    [
        (ADD, [WRONG, RIGHT], 1, "0 of 2 cases passed"),
        (ADD, [HALF_RIGHT, HALF_RIGHT], 0.5, "1 of 2 cases passed"),
        (NOTES, [APPEND, APPEND], 1, "wrote"),
        (RIDDLE, ["dog", "man"], 1, "It did not pass."),
        (PURSE, ["3", "1"], 1, "The purse holds 3."),
    ],
)
def test_an_episode_is_paid_once(env, replies, reward, feedback, row_of, strangers_kinds):
    with skyrl_env():
        chat, total, metrics = through_skyrl(row_of(env), replies, max_turns=2)
    assert (total, metrics["steps"], metrics["cut_short"]) == (reward, 2, 0)
    assert [message["role"] for message in chat] == ["user", "assistant"] * 2
    assert feedback in chat[2]["content"]
    assert chat[0]["content"].endswith("The folder is empty.") == (env is NOTES)


def test_a_rollout_that_skyrl_ends_is_counted(row_of):
    from skyrl_gym.metrics import aggregate_for_environment

    row = row_of(ADD)
    with skyrl_env(), pytest.warns(UserWarning, match="max_input_length"):
        both = [through_skyrl(row, [reply], max_turns=3)[2] for reply in (WRONG, RIGHT)]
        means = aggregate_for_environment("rewardbox", both)
    assert (means["cut_short"], means["passed"]) == (0.5, 0.5)


@pytest.mark.filterwarnings("ignore:SkyRL ended")
def test_outgrowing_the_context_escapes_no_penalty(row_of):
    row = row_of(PatchTask(before_code="a = 1\n", after_code="a = 2\n"))
    rollouts = [["No idea."], ["No idea."] * 3, ["No idea.", block("a = 1\n", "a = 2\n")]]
    with skyrl_env():
        assert [through_skyrl(row, each, max_turns=3)[1] for each in rollouts] == [-1, -1, 1]


@pytest.mark.parametrize("column", ["reward_spec", "reward_model"])
def test_skyrls_own_rows_of_code_and_maths(column):
    tests = json.dumps([{"input": "2", "output": "4", "testtype": "stdin"}])
    chat = {"prompt": [{"role": "user", "content": "Solve it."}], "env_class": "rewardbox"}
    code = chat | {"data_source": "livecodebench", column: {"ground_truth": tests}}
    maths = chat | {"data_source": "openai/gsm8k", column: {"ground_truth": "42"}}
    with skyrl_env():
        assert through_skyrl(code, ["print(2 * int(input()))"])[1] == 1
        assert [through_skyrl(maths, [text])[1] for text in ("#### 42", "#### 4")] == [1, 0]


def test_a_broken_task_gets_the_unscored_reward():
    row = {"prompt": [{"role": "user", "content": "?"}], "env_class": "mine"}
    with skyrl_env(EXAMPLES / "tasks.jsonl", name="mine", unscored_reward=0.25):
        _, total, metrics = through_skyrl(row | {"reward_spec": {"ground_truth": "absent"}}, ["1"])
    assert (total, metrics["unscored"]) == (0.25, 1)


def test_options_in_skyrls_config_are_refused():
    import skyrl_gym

    with skyrl_env(), pytest.raises(ValueError, match="register_with_skyrl"):
        skyrl_gym.make("rewardbox", env_config={"timeout": 1}, extras={})
