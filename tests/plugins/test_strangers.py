"""Another package's kinds. The tests of parity and of episodes take them through the trainers."""

import asyncio

import gymnasium
import pytest

import rewardbox_slime
from rewardbox import Episode, Scorer, load_tasks, registry
from rewardbox_server import ClientConfig, EnvClient
from rewardbox_verl import make_verl_compute_score
from support import on_loopback
from support.frameworks import export, slime_arguments, slime_sample
from support.serving import Chat, served
from support.strangers import PURSE, RIDDLE

pytestmark = pytest.mark.usefixtures("strangers_kinds")


@pytest.fixture
def tasks(tmp_path):
    (tmp_path / "tasks.jsonl").write_text(f"{RIDDLE.to_json()}\n{PURSE.to_json()}\n")
    return tmp_path / "tasks.jsonl"


@pytest.mark.parametrize("trainer", registry.names("exporters"))
def test_an_export_holds_them(trainer, tasks, tmp_path):
    rows = export(tasks, trainer, tmp_path / "rows.jsonl")
    assert [*load_tasks(rows).values()] == [RIDDLE, PURSE]


@pytest.mark.parametrize(("reward", "paid"), [("score", [0, 1]), ("gain", [0.75, 0.25])])
def test_gymnasium_pays_for_the_state_that_is_left(reward, paid):
    gym = gymnasium.make("rewardbox_gymnasium:rewardbox/Task-v0", env=[PURSE], reward=reward)
    assert gym.reset(seed=0)[0].endswith("The purse holds 0.")
    assert [gym.step(action)[1] for action in "31"] == paid


def test_gymnasium_pays_each_attempt():
    gym = gymnasium.make("rewardbox_gymnasium:rewardbox/Task-v0", env=[RIDDLE])
    gym.reset(seed=0)
    assert [gym.step(action)[1:3] for action in ("dog", "man")] == [(0, False), (1, True)]


def test_the_server_scores_them_and_gives_each_its_own_steps(tasks):
    async def rollouts(address, url):
        async with EnvClient(address) as client:
            assert (await client.run("man", task_id="riddle")).passed
            config = ClientConfig(base_url=url)
            return [(await client.rollouts(config, "m", env=env))[0] for env in (RIDDLE, PURSE)]

    with (
        on_loopback(Chat, answers=staticmethod(lambda _: "2"), seen=[]) as url,
        served(tasks, f"--endpoint={url}") as server,
    ):
        played = asyncio.run(rollouts(server.http, url))
        assert [(len(each.messages), each.result.score) for each in played] == [(2, 0), (4, 1)]
        episode = Episode(PURSE, Scorer(api_url=server.tcp))
        assert [episode.step(action).done for action in "31"] == [False, True]
        assert episode.result().passed


def test_a_trainers_own_reward_is_not_given_them():
    row = RIDDLE.model_dump()
    assert make_verl_compute_score()("openai/gsm8k", "man", row) == 1
    sample = slime_sample(label=RIDDLE.to_json(), response="man")
    assert asyncio.run(rewardbox_slime.reward(slime_arguments(rm_type="math"), sample)) == 1
