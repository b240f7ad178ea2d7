import pytest

from support.contract import outcomes


@pytest.fixture(scope="session")
def local_outcomes():
    found = outcomes(mode="local")
    statuses = {result["status"] for result in found[0]["results"]}
    assert len(statuses) == 7, "the contract should meet every status"
    return found
