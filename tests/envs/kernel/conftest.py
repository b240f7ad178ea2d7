import os

import pytest

from rewardbox import Scorer


@pytest.fixture(scope="session")
def scorer():
    """A spare worker would stop between tests, and import torch again for the next."""
    return Scorer(workers=1)


@pytest.fixture
def devices():
    named = os.environ.get("REWARDBOX_TEST_GPUS")
    if not named:
        pytest.skip("no GPU is named: on a machine with one, run `make test-gpu GPUS=0`")
    return named.split(",")


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def where(request):
    """The overrides that choose where a kernel runs."""
    return {"devices": request.getfixturevalue("devices")} if request.param == "gpu" else {}
