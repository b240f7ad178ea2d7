import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rewardbox import Scorer

os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "WANDB_MODE": "disabled",
    "RAY_USAGE_STATS_ENABLED": "0",
    "TOKENIZERS_PARALLELISM": "false",
}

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
