from arithmetic.compare import same
from arithmetic.factors import divisors


def test_prime():
    assert same(divisors(7), [1, 7])


def test_larger_prime():
    assert same(divisors(13), [1, 13])


def test_square():
    assert same(divisors(9), [1, 3, 9])


def test_two_primes():
    assert same(divisors(10), [1, 2, 5, 10])


def test_many():
    assert same(divisors(12), [1, 2, 3, 4, 6, 12])


def test_power():
    assert same(divisors(16), [1, 2, 4, 8, 16])
