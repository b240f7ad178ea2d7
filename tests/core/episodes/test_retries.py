import copy

import pytest

from rewardbox import (
    Action,
    Episode,
    EpisodeOver,
    InvalidTask,
    MultiTurnRunner,
    environment_from_row,
)
from rewardbox_envs.code import AssertTask, VerifierTask
from support import ADD, HALF_RIGHT, RIGHT, WRONG, block, function_task, stdio_task

SECRET = 73519


def test_a_task_is_retried_until_it_passes():
    replies = iter([WRONG, HALF_RIGHT, RIGHT, WRONG])
    trajectory, result = MultiTurnRunner(max_steps=5).run(ADD, lambda _: next(replies))
    assert trajectory.step_rewards == [0, 0.5, 1]
    assert trajectory.steps[0][0].content == ADD.prompt
    assert [seen.step for seen, _ in trajectory.steps] == [0, 1, 2]
    assert (trajectory.total_reward, result.score) == (1.5, 1)


def test_the_last_attempt_counts_when_the_steps_run_out():
    episode = Episode(ADD, max_steps=2)
    assert [episode.step(reply).done for reply in (HALF_RIGHT, WRONG)] == [False, True]
    assert (episode.truncated, episode.result().score) == (True, 0)
    with pytest.raises(EpisodeOver, match="start another"):
        episode.step(RIGHT)


def test_stopping_keeps_the_last_attempt():
    episode = Episode(ADD)
    assert episode.result().status == "no_answer"
    episode.step(HALF_RIGHT)
    assert episode.step(Action(action_type="done")).done
    assert episode.result().score == 0.5


@pytest.mark.parametrize(
    ("env", "reply", "shown"),
    [
        (function_task(([2, "x"], SECRET)), "def f(a, b): return 41", ["returned 41", "f(2, 'x')"]),
        (function_task(([2], SECRET)), "def f(a):\n    return a[0]", ["TypeError", "return a[0]"]),
        (function_task(([2], SECRET)), "def f(a) return", ["SyntaxError", "def f(a) return"]),
        (stdio_task(("8 9", f"{SECRET}")), "print(17)", ["printed '17", "the input '8 9'"]),
        (AssertTask(tests=["assert f(1)", f"assert f(2) == {SECRET}, {SECRET}"]), "f = abs", ["test_1"]),
        (environment_from_row({"best_config": {"BLOCK_SIZE_M": 4096}}), '{"BLOCK_SIZE_M": 3}', ["power of two"]),
        (
            environment_from_row({"before_code": "a = 1\n", "after_code": f"a = {SECRET}\n"}),
            block("b = 1\n", "b = 2\n"),
            ["not in the file"],
        ),
    ],
)  # fmt: skip
def test_feedback_says_what_went_wrong_and_not_what_was_expected(env, reply, shown):
    feedback = Episode(env).step(reply).content
    assert all(part in feedback for part in shown), feedback
    assert str(SECRET) not in feedback and "4096" not in feedback


def test_a_copy_goes_its_own_way():
    episode = Episode(ADD)
    episode.step(HALF_RIGHT)
    assert copy.copy(episode).step(RIGHT).done
    assert (episode.trajectory.step_rewards, episode.result().score) == ([0.5], 0.5)


def test_a_broken_task_is_over_before_it_begins():
    episode = Episode(InvalidTask("no such task"))
    assert (episode.observation.done, episode.result().status) == (True, "unscored")
    with pytest.raises(EpisodeOver, match="no such task"):
        episode.step(RIGHT)


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="load_environment"):
        Episode("coin_change")
    with pytest.raises(ValueError, match="max_steps"):
        Episode(ADD, max_steps=0)


def test_a_verifiers_details_are_shown_only_if_the_task_says_so():
    verifier = "try:\n    load_solution().f()\nfinally:\n    return {'score': 0.5, 'details': 'wanted 4242'}"
    env = VerifierTask(verifier=verifier)
    assert Episode(env).step("def f(): return 1").content == "It scored 0.5."
    assert "4242" not in (crashed := Episode(env).step("import os\nos._exit(3)").content)
    assert "status 3" in crashed
    assert "4242" in Episode(env.replace(show_details=True)).step("def f(): return 1").content
