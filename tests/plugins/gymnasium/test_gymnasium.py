import warnings

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from rewardbox import EpisodeOver, InvalidTask, MultiTurnEnvironment, load_environment
from rewardbox_gymnasium import RewardboxEnv
from support import ADD, EXAMPLES, HALF_RIGHT, RIGHT, WRONG


@pytest.mark.parametrize(
    ("name", "options"),
    [("coin_change", {}), ("debug_and_fix", {}), ("Task", {"env": EXAMPLES / "tasks.jsonl"})],
)
def test_it_passes_gymnasiums_checker(name, options):
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(f"rewardbox/{name}-v0", **options).unwrapped)


@pytest.mark.parametrize(("reward", "paid"), [("score", [0.5, 0.5, 1]), ("gain", [0.5, 0, 0.5])])
def test_an_episode_of_retries(reward, paid):
    env = RewardboxEnv([ADD], reward=reward)
    assert env.reset() == (ADD.prompt, {"task_id": "add"})
    steps = [env.step(reply) for reply in (HALF_RIGHT, HALF_RIGHT, RIGHT)]
    assert [step[1] for step in steps] == paid
    assert steps[-1][2:4] == (True, False)
    with pytest.raises(EpisodeOver):
        env.step(RIGHT)


def test_running_out_of_steps_truncates():
    env = RewardboxEnv(ADD, max_steps=1)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(WRONG)
    env.reset()
    assert env.step(WRONG)[1:4] == (0, False, True)


def test_a_workspace_pays_its_steps_and_then_its_result():
    task = MultiTurnEnvironment(step_verifier_code="print(0.25)", final_verifier_code="print(1)")
    env = RewardboxEnv(task)
    env.reset()
    assert [env.step(code)[1:3] for code in ("print(1)", "print('DONE')")] == [
        (0.25, False),
        (1.25, True),
    ]


def test_a_broken_task_is_no_silent_zero():
    env = RewardboxEnv(MultiTurnEnvironment(step_verifier_code="1 / 0"), unscored_reward=-7)
    env.reset()
    _, reward, _, truncated, info = env.step("print(1)")
    assert (reward, truncated, info["status"]) == (-7, True, "unscored")
    with pytest.raises(InvalidTask, match="ZeroDivisionError"):
        RewardboxEnv(MultiTurnEnvironment(setup_code="1 / 0")).reset()


def test_step_batch_branches_and_does_not_advance():
    env, reference = RewardboxEnv("file_organizer"), load_environment("file_organizer").reference
    env.reset()
    assert [step[1] for step in env.step_batch([reference, "print(1)", reference])] == [1, 0, 1]
    assert env.step("import os\nprint(os.listdir())")[0] == "['inbox']\n"


@pytest.mark.parametrize(("mode", "options"), [("sync", {}), ("async", {"shared_memory": False})])
def test_vector_envs(mode, options):
    envs = gymnasium.make_vec("rewardbox/Task-v0", 2, mode, options, env=ADD.replace(task="a → b"))
    try:
        assert all("→" in prompt for prompt in envs.reset(seed=0)[0])
        _, rewards, terminated, _, info = envs.step((RIGHT, HALF_RIGHT))
        assert (list(rewards), list(terminated)) == ([1, 0.5], [True, False])
        assert list(info["status"]) == ["passed", "wrong"]
    finally:
        envs.close()


@pytest.mark.parametrize("fails", ["step_verifier_code", "final_verifier_code"])
def test_an_unscored_step_takes_no_gain_back_and_ends_the_episode(fails):
    verifiers = dict.fromkeys(["step_verifier_code", "final_verifier_code"], "print(1)")
    verifiers[fails] = "import os\nprint({'1': 1}.get(os.environ['STEP_NUMBER'], '{\"a\": 1}'))"
    env = RewardboxEnv(MultiTurnEnvironment(**verifiers), reward="gain")
    env.reset()
    assert [env.step("print(1)")[1:4] for _ in range(2)] == [(1, False, False), (0, False, True)]
    with pytest.raises(EpisodeOver):
        env.step("print(1)")
