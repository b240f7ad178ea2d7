import pytest

from support import EXAMPLES
from support.serving import served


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
