import os
from importlib import metadata

import pytest

from rewardbox import load_tasks
from support import EXAMPLES, good_reply, read_jsonl
from support.frameworks import pretend_installed, through_verl, verl_config

pytestmark = pytest.mark.framework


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
def test_a_recipe_is_valid_and_its_reward_runs(
    name, for_the_bad, script, with_a_gpu, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr("rewardbox_verl.rewards._ready", {})  # they log to another test's folder
    recipe, launched = EXAMPLES / f"verl/{name}.yaml", []
    config = verl_config(recipe=recipe)
    from verl.trainer.ppo.utils import need_critic, need_reference_policy
    from verl.utils.config import validate_config

    validate_config(config, need_reference_policy(config), need_critic(config))
    assert config.trainer.val_before_train and config.trainer.test_freq > 0

    monkeypatch.setattr(os, "execv", lambda _, command: launched.extend(command))
    overrides = ["recipe.smoke=true", f"actor_rollout_ref.model.path={tiny}"]
    script("verl/train.py")["main"]([str(recipe), *overrides])
    where = [f"--config-path={recipe.parent}", f"--config-name={name}"]
    tokens = config.data.max_prompt_length + config.data.max_response_length
    assert launched[1:] == [
        "-m",
        "verl.trainer.main_ppo",
        *where,
        f"recipe.home='{recipe.parent}'",
        *overrides,
        f"actor_rollout_ref.rollout.max_model_len={tokens}",
    ]
    assert (
        verl_config(*launched[5:], recipe=recipe).actor_rollout_ref.rollout.max_model_len == tokens
    )

    held_out = tmp_path / config.data.val_files
    good = [good_reply(env) for env in load_tasks(held_out).values()]
    for replies, score in ((good, 1), (["I give up."] * len(good), for_the_bad)):
        results = through_verl(held_out, replies, recipe=recipe)
        assert {result["reward_score"] for result in results} == {score}
    assert (tmp_path / config.data.train_files).is_file()
    assert read_jsonl(*tmp_path.glob("runs/*/rehearsal/*"))[0]["result"]["status"] == "passed"
    assert len(read_jsonl(*tmp_path.glob("runs/*/log/*"))) == 2 * len(good)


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
def test_the_context_follows_the_lengths_unless_it_is_given(override, added, script):
    config = verl_config(override, recipe=EXAMPLES / "verl/code.yaml")
    assert script("verl/train.py")["context_length"](config) == added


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
    real = metadata.distribution

    def distribution(name):
        if name == missing:
            raise metadata.PackageNotFoundError(name)
        return real("rewardbox" if name in ("vllm", "flash_attn", "TransferQueue") else name)

    monkeypatch.setattr(metadata, "distribution", distribution)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    with pytest.raises(SystemExit, match=rf"needs {missing}.*verl\[vllm,fsdp\]"):
        train["main"]([str(recipe)])
    train["need_training_packages"](without_it)


def test_an_older_verl_is_refused(script, monkeypatch):
    verl_config()
    pretend_installed(monkeypatch, verl="0.8.0")
    with pytest.raises(SystemExit, match=r"needs verl 0\.9 or newer, and this is 0\.8\.0"):
        script("verl/train.py")["main"]([str(EXAMPLES / "verl/code.yaml")])
