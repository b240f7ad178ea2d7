import runpy
import sys

import pytest

from support import EXAMPLES
from support.frameworks import tiny_model

NEED_A_GPU = {"vllm", "flash_attn", "TransferQueue"}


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
    monkeypatch.setattr(sys, "path", [*sys.path])

    def load(name):
        sys.path.insert(0, str((EXAMPLES / name).parent))
        return runpy.run_path(str(EXAMPLES / name))

    return load


@pytest.fixture
def with_a_gpu(monkeypatch):
    """Pass the checks for a GPU and for the packages that only training on one needs."""
    monkeypatch.setattr(sys, "path", [*sys.path, str(EXAMPLES)])
    import preflight

    need = preflight.need_packages
    monkeypatch.setattr(preflight, "need_gpu", lambda _: None)
    monkeypatch.setattr(
        preflight, "need_packages", lambda fix, *names: need(fix, *set(names) - NEED_A_GPU)
    )
