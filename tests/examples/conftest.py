import runpy
import sys

import pytest

from support import EXAMPLES
from support.frameworks import tiny_model

ONLY_TO_TRAIN = {"vllm", "flash_attn", "TransferQueue", "trl==0.27.0"}


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for part in tiny_model():
        part.save_pretrained(folder)
    return folder


@pytest.fixture
def script(monkeypatch, tmp_path, tmp_path_factory):
    """Load a recipe's script into this process, so that a test can script what it generates."""
    monkeypatch.chdir(tmp_path)
    # One cache for all the tests, so that the smoke repository is prepared once.
    monkeypatch.setenv("REWARDBOX_REPOSITORIES", str(tmp_path_factory.getbasetemp() / "prepared"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "uv"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("RAY_ADDRESS", "local")  # never a cluster that happens to be running
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", "")  # so that what a recipe sets is undone
    monkeypatch.setattr(sys, "path", [*sys.path])

    def load(name):
        sys.path.insert(0, str((EXAMPLES / name).parent))
        return runpy.run_path(str(EXAMPLES / name))

    return load


@pytest.fixture
def with_gpus(monkeypatch):
    """Pass the checks for up to eight GPUs, and for the packages that only training needs."""
    monkeypatch.setattr(sys, "path", [*sys.path, str(EXAMPLES)])
    import preflight

    need = preflight.need_packages
    monkeypatch.setattr(preflight, "gpu_count", lambda: 8)
    monkeypatch.setattr(
        preflight, "need_packages", lambda fix, *names: need(fix, *set(names) - ONLY_TO_TRAIN)
    )


@pytest.fixture
def with_gpu_1_for_rewards(with_gpus, monkeypatch, tmp_path):
    """Gives a file of kernel tasks. Nothing is scored, since there is no such GPU."""
    import prepare

    def need_scoring(tasks, **overrides):
        assert overrides == {"devices": [1]}

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr("preflight.need_scoring", need_scoring)
    return prepare.built_in("kernel", tmp_path)
