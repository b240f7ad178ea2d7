import pytest

from rewardbox import registry
from support import ROOT
from support.contract import outcomes
from support.strangers import KINDS, installed


@pytest.fixture(scope="session")
def local_outcomes():
    found = outcomes(mode="local")
    statuses = {result["status"] for result in found[0]["results"]}
    assert len(statuses) == 7, "the contract should meet every status"
    return found


@pytest.fixture
def strangers_kinds(tmp_path_factory, monkeypatch):
    """Another package's kinds are installed, for this process and those that it starts."""

    def look_again():
        for function in vars(registry).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()

    folder = tmp_path_factory.mktemp("stranger")
    monkeypatch.setenv("PYTHONPATH", installed(folder, KINDS, ROOT / "tests")["PYTHONPATH"])
    monkeypatch.syspath_prepend(folder)
    look_again()
    yield
    look_again()
