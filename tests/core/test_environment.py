import json
from typing import Literal

import pytest

from rewardbox import Environment, Episode, InvalidTask, MultiTurnEnvironment, Result, Scorer
from rewardbox_envs.launch_config import LaunchConfigTask
from support import PATCH, block


class OwnWeights(Environment):
    """A kind from before every kind had `weights`, to which they mean something else."""

    kind: Literal["own"] = "own"
    model: str = "small"
    weights: str | None = None
    size: int = 1

    def judge(self, answer, sandbox):
        return Result(status="passed", score=1)


def test_weights_apply_to_a_patch_and_leave_its_penalty(scorer):
    env = PATCH.replace(weights={"applies": 0.25, "similarity": 0.5})
    answers = [block("x = 1\n", "x = 2\n"), block("absent\n", "x\n"), "No idea."]
    assert scorer.run_batch(env, answers).scores == [0.75, -1, -1]


def test_weights_apply_to_a_launch_config_and_a_workspace(scorer):
    config = LaunchConfigTask(
        best_config={"num_warps": 4, "num_stages": 2}, weights={"num_warps": 3}
    )
    assert scorer.run(config, '{"num_warps": 4, "num_stages": 5}').score == 3
    workspace = MultiTurnEnvironment(final_verifier_code="print(0.5)", weights={"correctness": 4})
    episode = Episode(workspace, scorer)
    episode.step("```python\nprint('DONE')\n```")
    assert (episode.result().score, scorer.run(workspace, "x = 1").score) == (2, 2)


def test_weighing_twice_changes_nothing():
    env = MultiTurnEnvironment(weights={"correctness": 3})
    once = env.weigh(Result(status="wrong", score=0.5))
    assert env.weigh(once) == once and once.score == 1.5


def test_a_misspelt_weight_is_refused():
    with pytest.raises(InvalidTask, match="expected applies or similarity, not 'aplies'"):
        PATCH.replace(weights={"aplies": 1})


def test_weights_are_stored_only_when_they_are_set():
    assert "weights" not in json.loads(PATCH.to_json())
    weighted = PATCH.replace(weights={"applies": 1})
    assert Environment.from_json(weighted.to_json()) == weighted


def test_a_kind_with_weights_of_its_own_keeps_their_place_and_meaning():
    assert list(json.loads(OwnWeights().to_json()))[-3:] == ["model", "weights", "size"]
    assert Scorer().run(OwnWeights(weights="model.pt"), "x").score == 1
