"""examples/slurm.sh, as a job of two nodes under a real Slurm."""

import secrets

import pytest

from support import EXAMPLES, ROOT, read_jsonl
from support.namespaces import two_machines
from support.scripted_runs import ScriptedRun
from support.slurm_cluster import start_slurm
from support.trainer_records import check_training, files_holding, scalars

KEY = secrets.token_hex(16)


@pytest.fixture
def submit(tmp_path, ray_folder):
    """Gives a job's exit status and its output."""
    (tmp_path / "examples").symlink_to(EXAMPLES)
    with two_machines(tmp_path) as nodes:
        slurm = start_slurm(nodes, ray_folder / "slurm")

        def submit(*arguments, variables):
            sbatch = ["sbatch", "--wait", "--nodes=2", "--gpus-per-node=1", "--output=job.log"]
            env = variables | slurm | {"REWARDBOX_API_KEY": KEY}
            done = nodes[0].run(*sbatch, "examples/slurm.sh", *arguments, cwd=tmp_path, env=env)
            assert (tmp_path / "job.log").exists(), done.stderr
            return done.returncode, (tmp_path / "job.log").read_text(errors="replace")[-8000:]

        yield submit
    assert files_holding(KEY, tmp_path) == []


@pytest.mark.parametrize(("trainer", "recipe"), [("verl", "episodes"), ("openrlhf", "kernels")])
def test_a_job_trains_on_ray(trainer, recipe, submit, tmp_path, ray_folder):
    run = ScriptedRun(trainer, recipe, tmp_path)
    variables = run.variables(ray_folder, "eth0")
    status, output = submit(trainer, run.recipe, *run.settings(), variables=variables)
    assert status == 0, output
    assert len(run.engine_notes()) == 2
    check_training(run)


def test_a_job_trains_with_trl(submit, tmp_path, ray_folder):
    run = ScriptedRun("trl", "code", tmp_path)  # for its model, which here writes for itself
    variables = run.variables(ray_folder, "eth0")
    variables["PATH"] = f"{ROOT / '.venv/bin'}:{variables['PATH']}"  # verl holds TRL back here
    settings = ["--smoke", f"--model_name_or_path={run.model}", "--report_to=tensorboard"]
    status, output = submit("trl", run.recipe, *settings, variables=variables)
    assert status == 0, output
    folder = tmp_path / "runs/code-smoke"
    logs = [read_jsonl(path) for path in folder.glob("log/*")]
    assert len(logs) == 2 and all(logs)
    metrics = scalars(folder)
    assert metrics["train/reward"] == metrics["train/rewardbox/unscored"] == [0]


@pytest.mark.parametrize(
    ("trainer", "reward_gpus", "complaint"),
    [("slime", "0", "Name a trainer"), ("verl", "1", "leaves none of a node's 1 GPUs")],
)
def test_a_mistake_ends_the_job_at_once(trainer, reward_gpus, complaint, submit):
    variables = {"PATH": "/usr/bin:/bin", "REWARD_GPUS": reward_gpus}
    status, output = submit(trainer, "examples/verl/code.yaml", variables=variables)
    assert status == 1 and complaint in output
