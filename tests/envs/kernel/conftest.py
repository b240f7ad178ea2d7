import os

import pytest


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
