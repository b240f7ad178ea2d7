import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rewardbox import Scorer
from support import on_loopback
from support.hub_stand_in import Hub

os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "DO_NOT_TRACK": "1",
    "WANDB_MODE": "disabled",
    "RAY_USAGE_STATS_ENABLED": "0",
    "TOKENIZERS_PARALLELISM": "false",
    "OMP_NUM_THREADS": "1",  # other tests have the other cores, so further threads only spin
}

os.environ.pop("REWARDBOX_API_URL", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scorer():
    return Scorer()


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("REWARDBOX_TEST_DATA", ""))
    if not (folder / "humaneval.jsonl.gz").is_file():
        pytest.skip("$REWARDBOX_TEST_DATA does not name the folder of public datasets")
    return folder


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The repositories of a stand-in for the Hub, at which the real client is pointed."""
    repos = {}
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setenv("HF_TOKEN", "hf_not_a_real_token")
    with on_loopback(Hub, repos=repos) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        yield repos


@pytest.fixture(autouse=True)
def private_cache(monkeypatch, tmp_path_factory):
    """Our own cache goes to a scratch folder. Downloaded models stay where they are."""
    usual = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(usual / "huggingface")))
    monkeypatch.setenv("PIP_CACHE_DIR", os.environ.get("PIP_CACHE_DIR", str(usual / "pip")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
