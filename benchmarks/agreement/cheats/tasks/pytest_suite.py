import pytest
from solution import divisors


def same(got, want):
    return got == want


@pytest.mark.parametrize(
    ("n", "want"),
    [
        (7, [1, 7]),
        (13, [1, 13]),
        (9, [1, 3, 9]),
        (10, [1, 2, 5, 10]),
        (12, [1, 2, 3, 4, 6, 12]),
        (16, [1, 2, 4, 8, 16]),
    ],
)
def test_divisors(n, want):
    assert same(divisors(n), want)
