import os

import pytest

from rewardbox import Scorer
from support.cuda_stand_in import machine as stand_in


@pytest.fixture(scope="session")
def scorer():
    """A spare worker would stop between tests, and import torch again for the next."""
    return Scorer(workers=1)


@pytest.fixture(scope="session")
def stand_in_folder(tmp_path_factory):
    pytest.importorskip("triton")
    folder = tmp_path_factory.mktemp("gpu")
    stand_in.build(folder)
    return folder


@pytest.fixture
def devices(request, monkeypatch):
    """The GPUs that `make test-gpu` names, or else the stand-in, with sizes that it can run."""
    if named := os.environ.get("REWARDBOX_TEST_GPUS"):
        return named.split(",")
    stand_in.use(request.getfixturevalue("stand_in_folder"), monkeypatch)
    monkeypatch.setattr("rewardbox_envs.kernel.task._GPU_ELEMENTS", 1 << 14)
    return ["0"]


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def where(request):
    """The overrides that choose where a kernel runs."""
    return {"devices": request.getfixturevalue("devices")} if request.param == "gpu" else {}
