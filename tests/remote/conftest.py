import pytest

from contract import outcomes
from serving import served
from support import EXAMPLES


@pytest.fixture(scope="session")
def local_outcomes():
    found = outcomes(mode="local")
    statuses = {result["status"] for result in found[0]["results"]}
    assert len(statuses) == 7, "the contract should meet every status"
    return found


@pytest.fixture(scope="session")
def server():
    with served(f"mine={EXAMPLES / 'tasks.jsonl'}", "two_sum") as running:
        yield running


@pytest.fixture(params=["http", "tcp"])
def scheme(request):
    return request.param


@pytest.fixture
def url(server, scheme):
    return getattr(server, scheme)
