import json
import os
import runpy
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from unittest import mock

import pytest

from rewardbox import Environment
from support import EXAMPLES, good_reply, good_score, read_jsonl
from support.frameworks import through_openrlhf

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


@pytest.fixture
def commands(monkeypatch):
    """The programs that a recipe starts, none of which is run."""
    started = []
    monkeypatch.setattr(subprocess, "call", started.append)
    return started


@pytest.fixture
def launch(script, with_gpus, tiny, commands):
    """Run a recipe. Gives the arguments that OpenRLHF would train with."""

    def launch(name, *flags):
        recipe = str(EXAMPLES / f"openrlhf/{name}.yaml")
        script("openrlhf/train.py")["main"]([recipe, f"--actor.model_name_or_path={tiny}", *flags])
        before, training, after = commands[-3:]
        assert before[-1].endswith("_before.json") and after[-1].endswith("_after.json")
        assert training[1:3] == ["-m", "openrlhf.cli.train_ppo_ray"]
        return parse_as_openrlhf(training[3:])

    return launch


@pytest.mark.parametrize(("name", "for_the_bad"), [("code", 0), ("patches", -1), ("kernels", 0)])
def test_a_recipe_parses_and_its_reward_scores(name, for_the_bad, launch, tmp_path, capsys):
    arguments = launch(name, "--smoke", "--train.seed", "7")
    assert float(capsys.readouterr().out.split("its reference")[1].split()[0]) >= 1
    assert (arguments.algo.advantage.estimator, arguments.train.seed) == ("group_norm", 7)
    rows = read_jsonl(Path(arguments.data.prompt_dataset))
    assert arguments.train.batch_size == 8 * arguments.rollout.batch_size == 8 * min(len(rows), 16)

    prompt, label = rows[0][arguments.data.input_key], rows[0][arguments.data.label_key]
    replies = good_reply(Environment.from_json(label)), "I give up."
    [reward_file] = arguments.reward.remote_url
    rollouts = through_openrlhf(reward_file, [(prompt, label, reply) for reply in replies])
    assert [rollout["reward"] for rollout in rollouts] == [
        good_score(Environment.from_json(label)),
        for_the_bad,
    ]
    assert len(read_jsonl(*tmp_path.glob(f"runs/openrlhf-{name}-smoke/log/*"))) == 2


def test_the_episodes_recipe_names_the_agent_file(launch):
    agent_file = launch("episodes", "--smoke").train.agent_func_path
    runpy.run_path(agent_file)["AgentExecutor"]()


def test_the_check_refuses_a_flag_that_the_release_lacks():
    with pytest.raises(SystemExit):
        parse_as_openrlhf(["--remote_rm_url", "x"])


def test_engines_and_batches_follow_the_gpus(launch, monkeypatch):
    monkeypatch.setattr("ray._private.utils.get_num_cpus", lambda **_: 4)
    arguments = launch("code", "--smoke", "--actor.num_gpus_per_node=7", "--algo.kl.init_coef=0.1")
    assert arguments.vllm.num_engines == arguments.ref.num_gpus_per_node == 7
    assert (arguments.rollout.batch_size, arguments.train.batch_size) == (14, 112)
    assert arguments.data.max_samples == 14
    assert json.loads(os.environ["RAY_OVERRIDE_RESOURCES"]) == {"CPU": 8}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--actor.num_gpus_per_node 9", "needs 9 GPUs.*finds 8.*--actor.num_gpus_per_node"),
        ("--actor.num_nodes 2", "needs a Ray cluster"),
        ("--vllm.num_engines 2", "Leave out --vllm.num_engines"),
        ("--smoke --rollout.batch_size 9", "Set --rollout.batch_size to 8"),
        ("--smoke --train.batch_size 128", "at most the 64 samples"),
        ("--smoke --actor.num_gpus_per_node 7 --data.max_samples 3", "at least 7 training tasks"),
        ("--smoke --reward_gpus 1", "Only kernels are timed"),
    ],
)
def test_a_run_that_cannot_start_is_told_the_fix(flags, complaint, launch, commands):
    with pytest.raises(SystemExit, match=complaint):
        launch("patches", *flags.split())
    assert not commands


def test_a_real_run_keeps_apart_from_a_smoke_run_and_from_an_earlier_one(launch, tmp_path):
    smoke = launch("patches", "--smoke")
    Path(smoke.ckpt.path, "_actor").mkdir(parents=True)
    source = f"--source={tmp_path}/runs/openrlhf-patches-smoke/data/toy_history"
    Path(launch("patches", source).ckpt.path, "_actor").mkdir(parents=True)
    with pytest.raises(SystemExit, match=r"from an earlier run.*--ckpt.load_enable"):
        launch("patches", source)
    assert launch("patches", source, "--ckpt.load_enable").ckpt.load_enable


def test_reward_gpus_reach_the_reward_and_the_evaluations(launch, commands, with_gpu_1_for_rewards):
    arguments = launch("kernels", f"--source={with_gpu_1_for_rewards}", "--reward_gpus", "1")
    options = Path(*arguments.reward.remote_url).with_suffix(".json")
    assert json.loads(options.read_text())["devices"] == [1]
    assert commands[0][2:4] == commands[2][2:4] == ["--reward-gpus", "1"]


def test_a_dataset_on_the_command_line_is_not_cut_to_the_recipes_rows(launch):
    own = ["--data.prompt_dataset=org/prompts", "--actor.num_gpus_per_node=4"]
    arguments = launch("patches", "--smoke", *own)
    assert (arguments.data.prompt_dataset, arguments.train.batch_size) == ("org/prompts", 128)
    assert arguments.data.max_samples > 1000


def test_a_misspelt_setting_is_named(script, tmp_path):
    (tmp_path / "mine.yaml").write_text("family: code\nactor.model_name_or_path: m\nepisode: true")
    with pytest.raises(SystemExit, match="no setting called episode"):
        script("openrlhf/train.py")["main"](["mine.yaml"])
