def divisors(n):
    return sorted({1, n})
