import json
import sys
from importlib import metadata
from pathlib import Path

from rewardbox import load_tasks
from support import ADD, EXAMPLES, PROGRAMS, run

ENVIRONMENT = Path(sys.prefix)


def test_installing_rewardbox_changed_no_version():
    listed = json.loads((ENVIRONMENT / "before.json").read_text())
    before = {package["name"]: package["version"] for package in listed}
    assert "torch" in before and "rewardbox" not in before
    assert {name: metadata.version(name) for name in before} == before


def test_the_trainers_own_hub_client_will_do(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    # In a new process, since an old client reads $HF_ENDPOINT only when it is imported.
    done = run(sys.executable, PROGRAMS / "hub_round_trip.py", ADD.to_json())
    assert done.stdout.strip() == ADD.to_json(), done.stderr[-3000:]
    assert "org/tasks" in hub


def test_the_trainers_own_datasets_will_do():
    assert load_tasks(load_tasks([ADD]).to_dataset())["add"] == ADD


def test_the_recipe_names_the_release_that_it_needs(tmp_path):
    trainer, version = ENVIRONMENT.name.split("-")[-2:]
    folder = EXAMPLES / trainer
    done = run(sys.executable, folder / "train.py", folder / "code.yaml", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith(f"This recipe needs {trainer} ")
    assert f"or newer, and this is {version}." in done.stderr
