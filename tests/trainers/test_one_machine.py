"""The recipes take steps in verl's and OpenRLHF's own trainers. Only vLLM and the GPU stand in."""

import sys

import pytest

from support.namespaces import lone_machine
from support.scripted_runs import STAND_INS, ScriptedRun
from support.trainer_records import check_training


@pytest.mark.parametrize("recipe", ["code", "patches", "kernels", "episodes"])
@pytest.mark.parametrize("trainer", ["verl", "openrlhf"])
def test_a_recipe_trains_on_the_rewards_that_its_replies_earn(
    trainer, recipe, tmp_path, ray_folder
):
    with lone_machine() as machine:
        run = ScriptedRun(trainer, recipe, tmp_path)
        variables = run.variables(ray_folder) | {
            "RAY_OVERRIDE_RESOURCES": '{"CPU": 2, "GPU": 1}',  # fewer CPUs than verl reserves
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # so that Ray takes loopback as its address
        }
        train = [sys.executable, STAND_INS / "with_one_gpu.py", run.recipe.with_name("train.py")]
        log = tmp_path / "train.log"
        machine.follow(*train, run.recipe, *run.settings(), log=log, cwd=tmp_path, env=variables)
    check_training(run)
