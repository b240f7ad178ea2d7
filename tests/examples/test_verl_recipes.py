import importlib.util
import json
import os
from importlib import metadata
from pathlib import Path

import pytest

from rewardbox import load_tasks
from rewardbox.authoring import Once
from support import EXAMPLES, good_reply, good_score, read_jsonl
from support.frameworks import pretend_installed, through_verl, verl_config

pytestmark = pytest.mark.framework

MODEL = "actor_rollout_ref.model.path"


@pytest.fixture
def launch(script, with_gpus, tiny, monkeypatch):
    """Run a recipe up to where verl takes over. Gives the config that verl would have."""

    def launch(name, *overrides):
        recipe, command = EXAMPLES / f"verl/{name}.yaml", []
        verl_config()  # skips where there is no verl
        monkeypatch.setattr(os, "execv", lambda _, arguments: command.extend(arguments))
        script("verl/train.py")["main"]([str(recipe), f"{MODEL}={tiny}", *overrides])
        where = [f"--config-path={recipe.parent}", f"--config-name={name}"]
        assert command[1:5] == ["-m", "verl.trainer.main_ppo", *where]
        return verl_config(*command[5:], recipe=recipe)

    return launch


@pytest.mark.parametrize(
    ("name", "for_the_bad"),
    [
        ("code", 0),
        ("patches", -1),
        ("kernels", 0),
        ("episodes", 0),
        ("mix", 0),
        ("repositories", 0),
    ],
)
def test_a_recipe_is_valid_and_its_reward_runs(name, for_the_bad, launch, tmp_path, monkeypatch):
    monkeypatch.setattr("rewardbox_verl.rewards._ready", Once())  # they log to other folders
    recipe, config = EXAMPLES / f"verl/{name}.yaml", launch(name, "recipe.smoke=true")
    from verl.trainer.ppo.utils import need_critic, need_reference_policy
    from verl.utils.config import validate_config

    validate_config(config, need_reference_policy(config), need_critic(config))
    assert config.trainer.val_before_train and config.trainer.test_freq > 0
    assert config.recipe.folder == str(tmp_path / f"runs/verl-{name}-smoke")
    rows = len(read_jsonl(Path(config.recipe.folder, "data/train.jsonl")))
    assert config.data.train_batch_size == min(rows, 16)

    held_out = tmp_path / config.data.val_files
    tasks = [*load_tasks(held_out).values()]
    good = [*map(good_reply, tasks)], {*map(good_score, tasks)}
    for replies, scores in (good, (["I give up."] * len(tasks), {for_the_bad})):
        results = through_verl(held_out, replies, recipe=recipe)
        assert {result["reward_score"] for result in results} == scores
    assert (tmp_path / config.data.train_files).is_file()
    assert read_jsonl(*tmp_path.glob("runs/*/rehearsal/*"))[0]["result"]["status"] == "passed"
    assert len(read_jsonl(*tmp_path.glob("runs/*/log/*"))) == 2 * len(tasks)


@pytest.mark.parametrize(
    ("overrides", "complaint"), [([], "needs a GPU"), (["trainer.epoch=1"], "trainer.epoch")]
)
def test_a_mistake_stops_it_before_training(overrides, complaint, script, monkeypatch):
    verl_config()
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(SystemExit, match=complaint):
        script("verl/train.py")["main"]([str(EXAMPLES / "verl/code.yaml"), *overrides])


@pytest.mark.parametrize(
    ("override", "added"),
    [
        ("data.max_response_length=4000", ["actor_rollout_ref.rollout.max_model_len=5024"]),
        ("actor_rollout_ref.rollout.max_model_len=900", []),
    ],
)
def test_the_context_follows_the_lengths_unless_it_is_given(override, added, script, with_gpus):
    config = verl_config(override, recipe=EXAMPLES / "verl/code.yaml")
    assert script("verl/verl_fitting.py")["context_length"](config) == added


@pytest.mark.parametrize(
    ("missing", "does_without"),
    [
        ("TransferQueue", "trainer.use_v1=false"),
        ("flash_attn", "+actor_rollout_ref.model.override_config.attn_implementation=sdpa"),
    ],
)
def test_a_package_that_training_needs_is_named(missing, does_without, script, monkeypatch):
    recipe, train = EXAMPLES / "verl/code.yaml", script("verl/train.py")
    without_it = verl_config(does_without, recipe=recipe)
    real, find_spec = metadata.distribution, importlib.util.find_spec

    def without_trl(name, *package):
        return None if name == "trl" else find_spec(name, *package)

    def distribution(name):
        if name == missing:
            raise metadata.PackageNotFoundError(name)
        return real("rewardbox" if name in ("vllm", "flash_attn", "TransferQueue") else name)

    monkeypatch.setattr(metadata, "distribution", distribution)
    monkeypatch.setattr("preflight.gpu_count", lambda: 1)
    monkeypatch.setattr("importlib.util.find_spec", without_trl)
    with pytest.raises(SystemExit, match=rf"needs {missing}.*verl\[vllm,fsdp\]"):
        train["main"]([str(recipe)])
    train["need_training_packages"](without_it)


def test_an_older_verl_is_refused(script, monkeypatch):
    verl_config()
    pretend_installed(monkeypatch, verl="0.8.0")
    with pytest.raises(SystemExit, match=r"needs verl 0\.9 or newer, and this is 0\.8\.0"):
        script("verl/train.py")["main"]([str(EXAMPLES / "verl/code.yaml")])


def test_a_trl_that_verl_cannot_load_is_named(script, monkeypatch):
    config = verl_config(recipe=EXAMPLES / "verl/code.yaml")
    train, real = script("verl/train.py"), metadata.distribution
    monkeypatch.setattr(metadata, "distribution", lambda _: real("trl"))
    with pytest.raises(SystemExit, match=r"needs trl 0\.27\.0, and this is 1\..*verl\[vllm,fsdp\]"):
        train["need_training_packages"](config)


def test_a_real_run_never_resumes_from_a_smoke_run(launch, tmp_path):
    smoke = launch("patches", "recipe.smoke=true")
    Path(smoke.trainer.default_local_dir, "global_step_10").mkdir(parents=True)
    assert launch("patches", "recipe.smoke=true").trainer.resume_mode == "disable"

    source = f"recipe.source={smoke.recipe.folder}/data/toy_history"
    real = launch("patches", source)
    assert real.trainer.default_local_dir == str(tmp_path / "runs/verl-patches/checkpoints")
    with pytest.raises(SystemExit, match=r"from another run.*recipe.folder="):
        launch("patches", source, f"recipe.folder={smoke.recipe.folder}")

    checkpoint = Path(real.trainer.default_local_dir, "global_step_50")
    checkpoint.mkdir(parents=True)
    assert launch("patches", source).trainer.resume_mode == "auto"
    (tmp_path / "runs/verl-patches/run.json").unlink()
    with pytest.raises(SystemExit, match=r"from an earlier run.*resume_mode=resume_path"):
        launch("patches", source)
    on_purpose = ["trainer.resume_mode=resume_path", f"trainer.resume_from_path={checkpoint}"]
    launch("patches", source, *on_purpose)


def test_ray_is_given_the_cpus_that_verl_reserves(launch, monkeypatch):
    monkeypatch.setattr("ray._private.utils.get_num_cpus", lambda **_: 4)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    config = launch("patches", "recipe.smoke=true", "trainer.n_gpus_per_node=2")
    assert json.loads(os.environ["RAY_OVERRIDE_RESOURCES"]) == {"CPU": 2 * 3 + 2}
    assert config.reward.num_workers == 1


@pytest.mark.parametrize(
    ("overrides", "complaint"),
    [
        (["ray_kwargs.ray_init.num_cpus=4"], "reserves 5 of Ray's CPUs"),
        (["trainer.n_gpus_per_node=9"], "needs 9 GPUs.*finds 8.*trainer.n_gpus_per_node"),
        (["trainer.nnodes=2"], "needs a Ray cluster.*RAY_ADDRESS"),
        (["trainer.nnodes=0"], "at least one node"),
        (["recipe.reward_gpus=[1]"], "GPU 1 is for rewards"),
        (["recipe.reward_gpus=[1]", "trainer.nnodes=2"], "belong to one server"),
        (["recipe.smoke=true", "data.train_batch_size=9"], "Set data.train_batch_size to 8"),
        (["recipe.smoke=true", "data.max_prompt_length=20"], "Raise data.max_prompt_length"),
    ],
)
def test_a_run_that_cannot_start_is_told_the_fix(overrides, complaint, launch, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    with pytest.raises(SystemExit, match=complaint):
        launch("patches", *overrides)


def test_reward_gpus_reach_the_reward_and_size_the_tasks(launch, with_gpu_1_for_rewards):
    config = launch("kernels", f"recipe.source={with_gpu_1_for_rewards}", "recipe.reward_gpus=[1]")
    assert config.reward.custom_reward_function.reward_kwargs.devices == [1]
    assert {task.max_elements for task in load_tasks(config.data.train_files).values()} == {1 << 25}
