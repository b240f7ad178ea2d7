import unittest

from solution import divisors


class TestDivisors(unittest.TestCase):
    def check(self, n, want):
        self.assertEqual(sorted(divisors(n)), want)

    def test_1_prime(self):
        self.check(7, [1, 7])

    def test_2_larger_prime(self):
        self.check(13, [1, 13])

    def test_3_square(self):
        self.check(9, [1, 3, 9])

    def test_4_two_primes(self):
        self.check(10, [1, 2, 5, 10])

    def test_5_many(self):
        self.check(12, [1, 2, 3, 4, 6, 12])

    def test_6_power(self):
        self.check(16, [1, 2, 4, 8, 16])
