import runpy
import subprocess
import sys
import urllib.error
from importlib import metadata
from unittest import mock

import pytest

from rewardbox import Environment
from support import EXAMPLES, good_reply, read_jsonl
from support.frameworks import request, through_openrlhf

pytestmark = pytest.mark.framework

NEED_CUDA = ["ray", "ray.util.placement_group", "openrlhf.trainer", "openrlhf.trainer.ray"]
NEED_CUDA += [f"openrlhf.trainer.ray.{name}" for name in ("launcher", "ppo_actor", "ppo_critic")]


class Parsed(Exception):
    pass


def parse_as_openrlhf(flags):
    """Run OpenRLHF's own command up to where it starts to train, and give what it made of them."""
    import openrlhf.utils

    def stop(arguments):
        raise Parsed(arguments)

    path = metadata.distribution("openrlhf").locate_file("openrlhf/cli/train_ppo_ray.py")
    with (
        mock.patch.dict(sys.modules, {name: mock.MagicMock() for name in NEED_CUDA}),
        mock.patch.object(openrlhf.utils, "get_strategy", stop),
        mock.patch.object(sys, "argv", ["train_ppo_ray", *flags]),
        pytest.raises(Parsed) as parsed,
    ):
        runpy.run_path(str(path), run_name="__main__")
    return parsed.value.args[0]


@pytest.mark.parametrize(("name", "for_the_bad"), [("code", 0), ("patches", -1), ("kernels", 0)])
def test_a_recipe_parses_and_its_server_scores(
    name, for_the_bad, script, with_a_gpu, tiny, monkeypatch, capsys
):
    steps, urls = [], []

    def call(command):
        if "openrlhf.cli.train_ppo_ray" not in command:
            steps.append(command[-1].rpartition("/")[2])
            return 0
        steps.append("train")
        arguments = parse_as_openrlhf(command[3:])
        assert (arguments.algo.advantage.estimator, arguments.train.seed) == ("group_norm", 7)
        urls.extend(arguments.reward.remote_url)
        row = read_jsonl(EXAMPLES / arguments.data.prompt_dataset)[0]
        prompt, label = row[arguments.data.input_key], row[arguments.data.label_key]
        replies = good_reply(Environment.from_json(label)), "I give up."
        rollouts = through_openrlhf(urls[0], [(prompt, label, reply) for reply in replies])
        assert [rollout["reward"] for rollout in rollouts] == [1, for_the_bad]
        return 0

    monkeypatch.setattr(subprocess, "call", call)
    flags = ["--smoke", f"--actor.model_name_or_path={tiny}", "--train.seed", "7"]
    script("openrlhf/train.py")["main"]([str(EXAMPLES / f"openrlhf/{name}.yaml"), *flags])
    assert "its reference    1.00" in capsys.readouterr().out
    assert steps == ["held_out_before.json", "train", "held_out_after.json"]
    with pytest.raises(urllib.error.URLError, match="refused"):
        request(urls[0])


def test_the_episodes_recipe_names_the_agent_file(script, with_a_gpu, tiny, monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "call", commands.append)
    monkeypatch.setenv("REWARDBOX_LOG_DIR", "")
    flags = ["--smoke", f"--actor.model_name_or_path={tiny}"]
    script("openrlhf/train.py")["main"]([str(EXAMPLES / "openrlhf/episodes.yaml"), *flags])
    arguments = parse_as_openrlhf(commands[1][3:])
    assert "AgentExecutor" in runpy.run_path(arguments.train.agent_func_path)


def test_the_check_refuses_a_flag_that_the_release_lacks():
    with pytest.raises(SystemExit):
        parse_as_openrlhf(["--remote_rm_url", "x"])


def test_the_server_is_stopped_when_training_fails(script):
    with pytest.raises(KeyError), script("openrlhf/train.py")["reward_server"]() as url:
        raise KeyError
    with pytest.raises(urllib.error.URLError, match="refused"):
        request(url)
